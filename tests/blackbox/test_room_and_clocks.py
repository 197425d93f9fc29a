"""A small file system and a wrong clock cost the oldest entries, and nothing else."""

import os
import time

import pytest
from harness import POSE_AS_POCL, PROBE, require_program, wait_until
from harness.faults import application, in_namespaces, start_application
from harness.fleet import mock

DAY = 24 * 3600


def with_clock(box, offset):
    """A command's prefix. Only the time of day is wrong."""
    box.env.update(FAKETIME_DONT_FAKE_MONOTONIC=1, NO_FAKE_STAT=1)
    return [require_program("faketime"), "-f", offset]


@pytest.mark.usefixtures("each_way_to_capture")
@pytest.mark.parametrize("filled_by", ["the cache", "others"])
def test_oldest_entries_make_room_on_a_small_file_system(box, filled_by):
    (box.work / "small").mkdir()
    script = f"""
        mount -t tmpfs -o size=2m,mode=700 tmpfs small
        build() {{ "$0" run --wait "$1" print=0 $2 build=kernel.cl; }}
        build "$1" programs=30
        {"cat /dev/zero >small/other || true" if filled_by == "others" else ""}
        build "$1" variant=100
        echo >"$COMPILE_COUNTER_FILE.room" $(stat -f -c %a small)
        : >"$COMPILE_COUNTER_FILE"
        build "$1" variant=100
    """
    env = {"CLKILN_DIR": box.work / "small", "FAKECL_PADDING": 100_000}
    command = [*in_namespaces("--mount"), "sh", "-ec", script, box.command, PROBE]
    run = box.run(*command, cached=False, env=env)
    assert (run.compiles, run.loads) == (0, 1)
    [room] = box.root.glob("control/*.room")
    assert int(room.read_text()) > 0


@pytest.mark.quick
def test_entries_from_the_future_are_evicted_first(box):
    box.env.update(CLKILN_MAX_SIZE="350k", FAKECL_PADDING=100_000)
    box.probe("programs=3", "build=kernel.cl")
    for entry in box.entries():
        os.utime(entry, (time.time() + DAY,) * 2)
    steps = ["variant=10", "programs=3", "build=kernel.cl"]
    assert [box.probe(*steps).compiles for _ in range(2)] == [3, 0]


@pytest.mark.quick
def test_entry_from_the_far_future_counts_as_old(box):
    box.probe("programs=2", "build=kernel.cl")
    wrong, right = box.entries()
    os.utime(wrong, (time.time() + 100 * DAY,) * 2)
    box.clkiln("prune", "--older-than", "30d")
    assert box.entries() == [right]


def test_task_from_the_future_is_done_while_its_owner_runs_on(box):
    box.env.update(POSE_AS_POCL)
    gate = box.gate()
    idle = {"CLKILN_HELPER": require_program("true")}
    start_application(
        box, "build=kernel.cl", f"gate={gate}", under=with_clock(box, "+1d"), env=idle
    )
    gate.wait()
    application(box, "variant=1", "build=kernel.cl")
    wait_until(lambda: len(box.entries()) == 2, "both captures")


@pytest.mark.quick
def test_refusals_from_the_far_future_are_forgotten(box):
    for _ in range(4):
        box.probe(env={"FAKECL_ON_LOAD": "fail"})
    [refusal] = box.cache.rglob("*.refusal")
    assert box.stats()["bypassed"] > 0
    os.utime(refusal, (time.time() + 100 * DAY,) * 2)
    assert [box.probe().compiles for _ in range(2)] == [1, 0]


@pytest.mark.quick
def test_backup_tools_leave_out_the_cache_and_nothing_beside_it(box):
    box.write(box.cache / "mine", "")
    box.probe()
    tar = [
        require_program("tar"),
        "--exclude-caches-all",
        "-cvf",
        "/dev/null",
        "-C",
        box.cache,
        ".",
    ]
    assert box.run(*tar, cached=False).stdout.split() == ["./", "./mine"]


def test_counters_start_at_zero_whatever_the_clock_said(box):
    ahead = with_clock(box, "+1d")
    application(box, under=ahead)
    box.clkiln("stats", "--zero")
    assert box.stats()["misses"] == 0
    box.run(*ahead, box.command, "stats", "--zero", cached=False)
    application(box, "options=-DA", "build=kernel.cl")
    assert box.stats()["misses"] == 1
    assert box.clkiln("explain", "--json").json()["builds"][0]["cause"] == "changed"


def test_backoff_from_the_future_is_over(box):
    with mock(lambda connection: None) as silent:
        url = f"http://{silent.address}/?timeout=200ms&read-only"
        box.env.update(CLKILN_REMOTE=url, CLKILN_TRUST_REMOTE=1)
        application(box, under=with_clock(box, "+1d"))
        box.wait_for_helpers()  # One that is still there has the wrong clock too.
        [note] = box.cache.glob("v1/rests/*")
        until = int.from_bytes(note.read_bytes()[16:24], "little") / 1e9
        assert until > time.time() + DAY / 2
        log = application(box, "variant=1", "build=kernel.cl", env={"CLKILN_LOG": "stderr"}).stderr
        assert "left alone" not in log
        assert int.from_bytes(note.read_bytes()[16:24], "little") / 1e9 < until - DAY / 2
