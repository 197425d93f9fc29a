"""The file system fails, fills up or vanishes, or the process dies in the middle of using it."""

import errno
import itertools
import os
import shutil
import signal
import time

import pytest
from harness import CLKILN, POSE_AS_POCL, PROBE, kernel, wait_until
from harness.faults import (
    KILL,
    application,
    failed_calls,
    fault,
    files_below,
    in_namespaces,
    start_application,
)

ERRORS = [errno.ENOSPC, errno.EIO, errno.EACCES, errno.ENOLCK]
ON_A_HIT = {"open", "close", "stat", "fstat", "pread", "write", "faccessat", "futimens"}
ON_A_MISS = ON_A_HIT | {"mkdir", "lock", "rename", "unlink", "pwrite", "opendir", "readdir"}


@pytest.fixture
def plain(box):
    """What the application prints with no cache. Its program has a header and a log."""
    box.env["CLKILN_LEASE_TIMEOUT"] = "1 h"
    box.write("kernel.cl", kernel(before='#include "a.h"\n#warning look'))
    box.write("a.h", "int a;\n")
    return box.probe(cached=False).reports


def each_operation(box, prepare, attempt, error, **how):
    """Calls `attempt` with variables that fail one operation after another. Gives their names."""
    box.cache.mkdir(parents=True, exist_ok=True, mode=0o700)
    prepare()
    saved = shutil.move(box.cache, box.root / "saved")
    names = set()
    for at in itertools.count(1):
        shutil.copytree(saved, box.cache)
        attempt(fault(box, error, at, **how))
        shutil.rmtree(box.cache)
        if not failed_calls(box):
            return names
        names.add(failed_calls(box)[0])


def cases(errors, quick):
    for error, lasts in itertools.product(errors, [False, True]):
        name = f"{errno.errorcode[error]}-{'lasting' if lasts else 'once'}"
        marks = [pytest.mark.quick] if (error, lasts) == quick else []
        yield pytest.param(error, lasts, id=name, marks=marks)


@pytest.mark.parametrize(("error", "lasts"), list(cases(ERRORS, quick=(errno.EIO, False))))
@pytest.mark.parametrize("warm", [False, True], ids=["miss", "hit"])
def test_no_failing_file_operation_fails_a_build(box, plain, warm, error, lasts):
    def attempt(env):
        run = application(box, env=env)
        assert (run.reports, run.stderr) == (plain, "")
        if not lasts:  # Whatever it left is whole: it is a hit, or simply not there.
            stored = len(box.entries())
            again = application(box)
            assert (again.reports, again.compiles) == (plain, 1 - stored)

    names = each_operation(box, lambda: warm and application(box), attempt, error, lasts=lasts)
    assert names >= (ON_A_HIT if warm else ON_A_MISS)


@pytest.mark.parametrize("error", [errno.EIO, KILL], ids=["EIO", "killed"])
def test_no_fault_in_handing_over_a_capture_fails_a_build(box, plain, error):
    # The helper does nothing, so that the task is left as the application wrote it.
    box.env.update(POSE_AS_POCL, CLKILN_HELPER=shutil.which("true"))
    plain = box.probe(cached=False).reports

    def attempt(env):
        run = start_application(box, env=env).finish(None)
        assert error == KILL or (run.status, run.reports, run.stderr) == (0, plain, "")
        if list(box.cache.glob("v1/pending/*.capture")):
            box.clkiln("flush")
            assert len(box.entries()) == 1

    assert "rename" in each_operation(box, lambda: None, attempt, error, lasts=False)


@pytest.mark.parametrize("error", [errno.EIO, KILL], ids=["EIO", "killed"])
@pytest.mark.parametrize("call", ["open", "write", "rename"])
def test_no_fault_in_the_helper_leaves_a_bad_entry(box, plain, call, error):
    box.env.update(POSE_AS_POCL, CLKILN_HELPER=shutil.which("true"))
    plain = box.probe(cached=False).reports

    def attempt(env):
        box.clkiln("flush", env=env, status=None)
        stored = len(box.entries())
        run = application(box)
        assert (run.reports, run.compiles) == (plain, 1 - stored)

    how = {"lasts": False, "call": call, "module": CLKILN}
    assert each_operation(box, lambda: application(box), attempt, error, **how) == {call}


def test_process_killed_at_any_point_leaves_no_partial_entry_and_no_lasting_litter(box, plain):
    litter = set()

    def attempt(env):
        run = start_application(box, env=env).finish(None)
        assert run.status == (-signal.SIGKILL if failed_calls(box) else 0)
        stored = len(box.entries())
        again = application(box)
        assert (again.reports, again.compiles) == (plain, 1 - stored)

        left = [*box.cache.rglob("*.tmp"), *box.cache.rglob("*.lock")]
        litter.update(path.suffix for path in left)
        for path in left:
            os.utime(path, (time.time() - 2 * 3600,) * 2)
        if left:
            application(box, "variant=1", "build=kernel.cl")
            assert not any(path.exists() for path in left)

    assert each_operation(box, lambda: None, attempt, KILL) >= ON_A_MISS
    assert litter == {".tmp", ".lock"}


def test_interrupted_calls_are_no_fault(box, plain):
    for call in ["open", "pread", "write", "stat", "lock"]:
        shutil.rmtree(box.cache, ignore_errors=True)
        run = application(box, env=fault(box, errno.EINTR, lasts=False, call=call))
        assert (run.reports, failed_calls(box), len(box.entries())) == (plain, [call], 1)


@pytest.mark.quick
@pytest.mark.parametrize(
    "error", [errno.ENOLCK, errno.ENOSYS, errno.EACCES], ids=errno.errorcode.get
)
@pytest.mark.usefixtures("each_way_to_capture")
def test_cache_works_on_a_file_system_with_no_locks(box, plain, error):
    for module in ["libclkiln-layer.so", "clkiln"]:
        shutil.rmtree(box.cache, ignore_errors=True)
        env = {**fault(box, error, call="lock"), "FAULT_IN": module}
        assert [box.probe(env=env).compiles for _ in range(2)] == [1, 0]


def on_own_file_system(box, options, script):
    """Runs a script with the cache on a new tmpfs. Its "$@" builds kernel.cl under clkiln."""
    box.cache.mkdir(parents=True)
    mount = f'mount -t tmpfs -o mode=700,{options} none "$CACHE"'
    command = [*in_namespaces("--mount"), "sh", "-ec", f"{mount}\n{script}", "sh", PROBE]
    return box.run(*command, env={"CACHE": box.cache})


@pytest.mark.parametrize("room", ["size=64k", "nr_inodes=14"])
def test_full_disk_keeps_no_partial_entry_and_keeps_the_newest(box, room):
    box.env["FAKECL_PADDING"] = 20_000
    steps = "programs=8 build=kernel.cl"
    script = f'"$@" {steps}; "$@" variant=7 build=kernel.cl; cp -a "$CACHE" copy'
    run = on_own_file_system(box, room, script)
    plain = box.probe(*steps.split(), cached=False).reports
    assert run.reports == [*plain, plain[-1]]
    stored = len(list(box.work.rglob("*.entry")))
    assert 0 < stored < 8
    assert (run.compiles, run.loads) == (8, 1)
    assert list(box.work.rglob("*.tmp")) == []


def test_read_only_file_system_still_hits(box):
    script = (
        '"$@" build=kernel.cl; mount -o remount,bind,ro "$CACHE"; "$@" programs=2 build=kernel.cl'
    )
    run = on_own_file_system(box, "size=1m", script)
    assert run.results[1:] == box.probe("programs=2", "build=kernel.cl", cached=False).results
    assert (run.compiles, run.loads, run.stderr) == (2, 1, "")


@pytest.mark.quick
@pytest.mark.usefixtures("each_way_to_capture")
@pytest.mark.parametrize("stage", ["COMPILE", "EXPORT"])
def test_cache_that_is_deleted_in_mid_run_starts_again(box, stage):
    gate = box.gate()
    run = box.start(PROBE, "build=kernel.cl", env={f"FAKECL_ON_{stage}": f"gate:{gate}"})
    gate.wait()
    box.cache.rename(box.root / "gone")
    gate.open()
    assert run.finish().reports == box.probe(cached=False).reports
    wait_until(box.entries, "the capture")  # Its task went with the cache, so `run` did not wait.
    assert box.probe().compiles == 0
    assert box.cache.stat().st_mode & 0o777 == 0o700


@pytest.mark.quick
@pytest.mark.parametrize("make", [os.mkfifo, os.mkdir, lambda path: path.symlink_to(path)])
def test_odd_things_in_place_of_the_caches_files_do_no_harm(box, plain, make):
    application(box)
    for path in files_below(box.cache):
        path.unlink()
        make(path)
    run = application(box, "build=kernel.cl", "print=0", "variant=1", "build=kernel.cl")
    assert (run.reports, run.stderr) == (plain, "")
