"""Pruning a folder remote, and revoking a key."""

import os
import time

import pytest
from harness import CLKILN, POSE_AS_NVIDIA, PROBE
from harness.faults import as_another_user
from harness.fleet import ENTRY, KEY_NOTE, Fleet, parcels, patient


@pytest.fixture
def folder(box):
    return box.root / "shared folder"


@pytest.fixture
def fleet(box, folder):
    return Fleet(box, patient(f"file://{folder}"))


def variant(number):
    return [f"variant={number}", "build=kernel.cl"]


def age(path, days):
    os.utime(path, (time.time() - days * 86400,) * 2)


def test_folder_is_pruned_by_last_use_and_by_size_and_keeps_other_files(box, fleet, folder):
    files = []
    for number, days in enumerate([50, 40, 20, 10]):
        fleet.writer().probe(*variant(number))
        [new] = set(parcels(folder, ENTRY)) - set(files)
        for path in [new, *parcels(folder, KEY_NOTE)]:
            age(path, days if path == new else 60)
        files.append(new)
    others = [folder / "notes", files[0].with_name("notes.tmp"), files[0].with_suffix(".copy")]
    # Backup and build tools name their files as a remote does.
    others += [files[0].with_name(n) for n in (files[0].parent.name * 32, f"{'a' * 16}.tmp")]
    litter = files[0].with_name("0123456789abcdef.tmp")
    for path in [*others, litter]:
        path.write_bytes(files[0].read_bytes()[:99] if path == litter else b"x" * 9999)
        age(path, 99)
    fleet.reader().probe(*variant(0))
    fleet.reader(CLKILN_REMOTE=f"{fleet.url}&read-only").probe(*variant(1))

    def prune(*flags):
        report = box.clkiln("prune", "--json", *flags, env={"CLKILN_MAX_SIZE": 1}).json()
        return report["removed_entries"], [path.exists() for path in files]

    assert prune("--older-than", "30d", folder) == (1, [True, False, True, True])
    size = files[0].stat().st_size + files[3].stat().st_size
    assert prune("--max-size", size, fleet.url) == (1, [True, False, False, True])
    assert (all(path.exists() for path in others), litter.exists()) == (True, False)


def test_prune_says_what_is_wrong_with_its_request(box, fleet, folder):
    for words, status, complaint in [
        ([box.work], 2, "give --max-size"),
        (["--older-than=1d", folder], 1, "is not a folder"),
        (["--older-than=1d", "redis://:s3cr3t@127.0.0.1"], 2, "only a remote that is a folder"),
        (["--signed-by", fleet.key], 1, "secret key"),
        (["--signed-by", "nowhere.pub"], 1, "no such file"),
    ]:
        said = box.clkiln("prune", *words, status=status).stderr
        assert (complaint in said, "s3cr3t" in said) == (True, False), said


def test_revoking_a_key_removes_just_what_it_signed(box, fleet, folder):
    lost = box.work / "lost.key"
    box.clkiln("keygen", lost)
    both = box.write("both.pub", "".join(p.read_text() for p in box.work.glob("*.key.pub")))
    fleet.writer().probe(*variant(0))
    fleet.writer(CLKILN_SIGNING_KEY=lost).probe(*variant(1))
    host = fleet.reader(CLKILN_TRUSTED_KEYS=both)
    assert host.probe("programs=3", "build=kernel.cl").compiles == 1

    for place in [[], [folder]]:
        report = host.clkiln("prune", "--json", "--signed-by", f"{lost}.pub", *place).json()
        assert report["removed_entries"] == 1
    local = [host.probe(*variant(n), env={"CLKILN_REMOTE": None}).compiles for n in range(3)]
    other = fleet.reader(CLKILN_TRUSTED_KEYS=both)
    assert (local, [other.probe(*variant(n)).compiles for n in range(2)]) == ([0, 1, 0], [0, 1])


def test_revoking_a_key_leaves_the_machine_code_and_the_links_of_others(box, fleet, folder):
    box.clkiln("keygen", "lost.key")
    both = box.write("both.pub", "".join(p.read_text() for p in box.work.glob("*.key.pub")))
    fleet.variables = {**POSE_AS_NVIDIA, "CLKILN_TRUSTED_KEYS": both}
    lost = fleet.writer(CLKILN_SIGNING_KEY=box.work / "lost.key")
    lost.probe("variant=1", "link=kernel.cl")
    [link] = [e["key"] for e in lost.clkiln("list", "--json").json() if e["kind"] == "link"]
    (folder / link[:2] / link).unlink()

    host = fleet.writer()
    host.probe(*variant(0), "variant=2", "link=kernel.cl")
    stored = [
        path for path in host.cache.glob("v1/??/*") if path.suffix in (".entry", ".supplement")
    ]
    assert ".supplement" in {path.suffix for path in stored}
    innocent = set(host.entries())
    assert host.probe("variant=1", "link=kernel.cl").compiles == 1
    for place in [[], [folder]]:
        report = host.clkiln("prune", "--json", "--signed-by", box.work / "lost.key.pub", *place)
        assert report.json()["removed_entries"] >= 2
    assert (set(host.entries()), all(path.exists() for path in stored)) == (innocent, True)

    other = fleet.reader(CLKILN_TRUSTED_KEYS=both)
    assert (
        other.probe(*variant(0), "variant=2", "link=kernel.cl", flags=["--no-wait"]).compiles == 0
    )
    assert list(other.cache.glob("v1/??/*.supplement"))
    assert not (folder / link[:2] / link).exists()


@pytest.mark.drivers("pocl")
def test_revoking_a_key_removes_the_code_that_it_added_under_a_later_signature(box, fleet, folder):
    box.clkiln("keygen", "lost.key")
    both = box.write("both.pub", "".join(p.read_text() for p in box.work.glob("*.key.pub")))
    fleet.variables = {"CLKILN_TRUSTED_KEYS": both}
    for size, key in [(8, fleet.key), (4, box.work / "lost.key"), (2, fleet.key)]:
        host = fleet.machine(CLKILN_SIGNING_KEY=key)
        host.probe(f"local-size={size}", "build=kernel.cl")

    def left():
        return len(list(host.cache.glob("v1/??/*.supplement"))), len(list(folder.glob("??/*")))

    assert left() == (1, 3)
    for place in [[], [folder]]:
        host.clkiln("prune", "--signed-by", box.work / "lost.key.pub", *place)
    assert (left(), len(host.entries())) == ((0, 2), 1)


def test_revoking_a_key_removes_links_of_its_objects_and_its_recordings(box, fleet):
    writer = fleet.writer(CLKILN_RECORD=1)
    writer.probe("link=kernel.cl")
    [link] = [e["key"] for e in writer.clkiln("list", "--json").json() if e["kind"] == "link"]
    [path] = writer.cache.glob(f"v1/*/{link}.entry")
    path.unlink()
    writer.clkiln("export", "--recordings", box.work / "bundle")
    host = fleet.reader(CLKILN_REMOTE=None)
    host.clkiln("import", box.work / "bundle")
    assert host.probe("link=kernel.cl").compiles == 1
    assert (len(host.entries()), bool(list(host.cache.glob("v1/*/*.recording")))) == (2, True)
    host.clkiln("prune", "--signed-by", f"{fleet.key}.pub")
    assert (host.entries(), list(host.cache.glob("v1/*/*.recording"))) == ([], [])


def test_user_who_may_not_write_to_the_folder_is_told_by_flush_and_by_prune(box, fleet, folder):
    fleet.writer().probe(umask=0o022)
    host = fleet.machine(CLKILN_TRUST_REMOTE=1)
    host.home.chmod(0o777)

    def said_by(*words, status):
        return host.run(*as_another_user(host), CLKILN, *words, cached=False, status=status).stderr

    said_by("run", "--wait", "--", PROBE, *variant(1), status=0)
    assert "add ?read-only" in said_by("flush", status=1)
    assert "2 files could not be removed" in said_by("prune", "--older-than=0", folder, status=1)
