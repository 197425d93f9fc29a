"""The modes off, read-only and recache."""

import pytest
from harness.faults import files_below

pytestmark = [
    pytest.mark.quick,
    pytest.mark.usefixtures("each_way_to_capture"),
]


@pytest.mark.parametrize("mode", ["off", "read-only"])
def test_mode_that_stores_nothing_makes_no_folder(box, mode):
    assert box.probe(env={"CLKILN_MODE": mode}).compiles == 1
    assert not box.cache.exists()


def test_off_neither_reads_nor_writes(box):
    box.probe()
    before = {path: facts for path, facts in files_below(box.cache).items() if facts[0]}
    run = box.probe("contexts=2", "build=kernel.cl", env={"CLKILN_MODE": "off"})
    assert (run.compiles, run.loads, run.exports) == (2, 0, 0)
    assert {path: facts for path, facts in files_below(box.cache).items() if facts[0]} == before


def test_read_only_hits_but_adds_touches_and_removes_no_entry(box):
    box.probe("programs=2", "build=kernel.cl")
    box.entries()[0].write_bytes(b"damaged")
    before = [(path, path.stat().st_mtime_ns) for path in box.entries()]
    run = box.probe("programs=3", "build=kernel.cl", env={"CLKILN_MODE": "read-only"})
    assert (run.loads, run.compiles, run.helper_compiles) == (1, 2, 0)
    assert [(path, path.stat().st_mtime_ns) for path in box.entries()] == before


def test_recache_compiles_and_replaces_the_entry(box):
    box.probe(env={"FAKECL_LOG": "old"})
    run = box.probe(env={"CLKILN_MODE": "recache", "FAKECL_LOG": "new"})
    assert (run.compiles, run.loads) == (1, 0)
    hit = box.probe()
    assert (hit.compiles, hit.reports[0]["log"]) == (0, "new")
