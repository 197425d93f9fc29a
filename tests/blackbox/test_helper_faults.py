"""A helper that crashes or hangs costs one entry, and helpers are few."""

import errno
import os
import resource
import shutil
import signal

import pytest
from harness import CLKILN, POSE_AS_POCL, kernel, wait_until
from harness.faults import application, fault, start_application
from harness.processes import oldest

WORKERS = min(len(os.sched_getaffinity(0)), 8)
IDLE_HELPER = {"CLKILN_HELPER": shutil.which("true")}


@pytest.fixture(autouse=True)
def captures_go_to_the_helper(box):
    box.env.update(POSE_AS_POCL)


def pending(box):
    return sorted(box.cache.glob("v1/pending/*.capture"))


def exporters(runs):
    return {call.pid for run in runs for call in run.calls if call.name == "export"}


@pytest.mark.quick
@pytest.mark.parametrize("stage", ["EXPORT", "LOAD"])
@pytest.mark.parametrize("fate", ["crash", "hang"])
def test_helper_that_crashes_or_hangs_is_ended_and_costs_only_that_entry(box, stage, fate):
    box.write("bad.cl", kernel(before=f"#pragma FAKECL_ON_{stage}={fate}"))
    box.probe()
    box.wait_for_helpers()
    run = box.probe("build=bad.cl", env={"CLKILN_HELPER_TIMEOUT": "1s"} if fate == "hang" else {})
    assert run.reports == box.probe("build=bad.cl", cached=False).reports
    [line] = run.stderr.splitlines()
    assert {"crash": "crashed with signal 6", "hang": "longer than helper_timeout"}[fate] in line
    wait_until(lambda: not box.processes(), "the helpers to end")
    assert (len(box.entries()), pending(box), box.stats()["errors"]) == (1, [], 1)


@pytest.mark.quick
def test_captures_queued_beside_one_that_crashes_are_done(box):
    box.write("bad.cl", kernel(before="#pragma FAKECL_ON_EXPORT=crash"))
    box.probe("programs=3", "build=bad.cl", "build=kernel.cl")
    assert box.probe("programs=3", "build=kernel.cl").compiles == 0


@pytest.mark.quick
def test_helper_may_not_dump_core(box):
    gate = box.gate()
    run = application(box, env={"FAKECL_ON_EXPORT": f"gate:{gate}"})
    gate.wait()
    [worker] = exporters([run])
    assert resource.prlimit(worker, resource.RLIMIT_CORE) == (0, 0)


@pytest.mark.quick
def test_workers_end_with_their_server_and_the_capture_is_resumed(box):
    gate = box.gate()
    run = application(box, env={"FAKECL_ON_EXPORT": f"gate:{gate}"})
    gate.wait()
    server = oldest(box.helpers())  # The one that the application started.
    assert server not in exporters([run])
    os.kill(server, signal.SIGKILL)
    wait_until(lambda: not box.processes(), "the worker to end")
    box.probe("variant=1", "build=kernel.cl")
    wait_until(lambda: len(box.entries()) == 2, "a later run to resume the capture")


@pytest.mark.quick
@pytest.mark.parametrize("locks", [True, False], ids=["locks", "no-locks"])
def test_helpers_are_bounded_in_number(box, locks):
    gate = box.gate()
    box.env.update(FAKECL_ON_EXPORT=f"gate:{gate}", CLKILN_CAPTURE_DELAY="0s")
    if not locks:
        box.env.update(fault(box, errno.ENOLCK, call="lock", module=CLKILN))
    runs = [application(box)]
    gate.wait()
    for_each_worker = len(box.processes()) - 1
    runs += [
        start_application(box, f"variant={1 + 3 * i}", "programs=3", "build=kernel.cl")
        for i in range(4)
    ]
    for run in runs[1:]:
        run.finish()
    wait_until(lambda: len(exporters(runs)) >= WORKERS, "every worker to start")
    limit = 1 + for_each_worker * WORKERS
    wait_until(lambda: len(box.processes()) <= limit, "spare servers to leave", timeout=30)
    assert len(exporters(runs)) == WORKERS
    gate.open()
    wait_until(lambda: len(box.entries()) == 13, "all the captures")


@pytest.mark.quick
@pytest.mark.parametrize("damage", ["cut", "folder"])
def test_task_that_cannot_be_done_does_not_stop_the_others(box, damage):
    application(box, "programs=2", "build=kernel.cl", env=IDLE_HELPER)
    task, _ = pending(box)
    if damage == "cut":
        task.write_bytes(task.read_bytes()[:-1])
    else:
        task.unlink()
        task.mkdir()
    assert "damaged" in box.clkiln("flush", status=1).stderr
    assert (len(box.entries()), pending(box)) == (1, [])


def test_pending_captures_are_bounded_in_bytes(box):
    box.write("large.cl", kernel(before="// " + "x" * (3 << 20)))
    steps = ["print=0", "launch=0", "programs=7", "build=large.cl"]
    application(box, *steps, env={**IDLE_HELPER, "CLKILN_MAX_SIZE": "64M"})
    assert 12 << 20 < sum(task.stat().st_size for task in pending(box)) <= 16 << 20


def test_full_queue_takes_no_more_and_is_drained(box):
    application(box, env=IDLE_HELPER)
    [task] = pending(box)
    for number in range(4095):
        os.link(task, task.with_stem(f"{number:064x}"))
    application(box, "variant=1", "build=kernel.cl", env=IDLE_HELPER)
    assert len(pending(box)) == 4096
    application(box, "variant=1", "build=kernel.cl")
    wait_until(lambda: not pending(box), "the queue to empty")
    assert len(box.entries()) == 1


@pytest.mark.quick
@pytest.mark.parametrize(
    "helper", ["#!/bin/sh\nkill -SEGV $$\n", "#!/bin/sh\nexec sleep 3600\n", "?"]
)
def test_broken_helper_does_not_hold_up_the_application(box, helper):
    path = box.write("helper", helper)
    path.chmod(0o700)
    run = application(box, env={"CLKILN_HELPER": path})
    assert (run.reports, run.stderr) == (box.probe(cached=False).reports, "")
