"""Work that somebody waits for comes first, and no task costs more than it must."""

import errno
import os
import select
import shutil

import pytest
from harness import POSE_AS_POCL, PROBE, kernel, wait_until
from harness.faults import application, failed_calls, fault
from harness.processes import TIMEOUT

pytestmark = pytest.mark.quick

IDLE_HELPER = {"CLKILN_HELPER": shutil.which("true")}


@pytest.fixture(autouse=True)
def captures_go_to_the_helper(box):
    box.env.update(POSE_AS_POCL)


@pytest.fixture
def export(box):
    """A gate in every export."""
    gate = box.gate()
    box.env["FAKECL_ON_EXPORT"] = f"gate:{gate}"
    return gate


def exporters(run):
    return list(dict.fromkeys(call.pid for call in run.calls if call.name == "export"))


def niceness(pid=0):
    return os.getpriority(os.PRIO_PROCESS, pid)


def test_run_takes_a_task_from_the_background_and_does_it_at_its_own_priority(box, export):
    end = box.gate()
    run = box.start(PROBE, "build=kernel.cl", f"gate={end}", env={"CLKILN_CAPTURE_DELAY": "0s"})
    export.wait()
    assert niceness(exporters(run)[0]) == max(10, niceness())
    end.open()
    wait_until(lambda: len(exporters(run)) == 2, "run to start a worker")
    assert niceness(exporters(run)[1]) == max(0, niceness())
    export.open()
    run.finish()
    assert (len(box.entries()), box.stats()["errors"]) == (1, 0)


def test_background_gives_its_slot_to_a_run_that_waits_and_goes_on_afterwards(box):
    gate = box.gate()
    box.env["CLKILN_MAX_WORKERS"] = 1
    box.write("slow.cl", kernel(before=f"#pragma FAKECL_ON_EXPORT=gate:{gate}"))
    application(box, "build=slow.cl")
    gate.wait()
    box.probe()
    assert len(box.entries()) == 1
    gate.open()
    wait_until(lambda: len(box.entries()) == 2, "the background to go on")


@pytest.mark.parametrize("command", [["run", "--wait", "--", PROBE, "build=kernel.cl"], ["flush"]])
def test_long_wait_is_announced_in_one_line(box, export, command):
    application(box, env=IDLE_HELPER)
    run = box.start(box.command, *command, cached=False)
    assert select.select([run.process.stderr], [], [], TIMEOUT)[0]
    export.open()
    assert (len(run.finish().wait_notices), run.stderr) == (1, "")


@pytest.mark.parametrize("flag", ["--wait", "--no-wait"])
def test_max_workers_bounds_the_workers(box, flag):
    env = {"FAKECL_ON_EXPORT": "100"}
    run = box.probe("programs=4", "build=kernel.cl", flags=[flag, "--max-workers=1"], env=env)
    wait_until(lambda: len(box.entries()) == 4, "the captures")
    assert len(exporters(run)) == 1


@pytest.mark.parametrize(("fate", "timeout"), [("crash", "10min"), ("hang", "1s")])
def test_capture_that_crashes_or_hangs_is_given_up_until_recache(box, fate, timeout):
    box.env.update(FAKECL_ON_EXPORT=fate, CLKILN_HELPER_TIMEOUT=timeout)
    for _ in range(2):
        box.probe()
        box.wait_for_helpers()
    assert box.probe().helper_compiles == 0
    assert "not tried again for a week" in box.clkiln("explain").stdout
    box.wait_for_helpers()
    box.probe(env={"FAKECL_ON_EXPORT": None, "CLKILN_MODE": "recache", "CLKILN_HELPER_TIMEOUT": ""})
    assert box.probe().compiles == 0


def test_lingering_service_keeps_to_each_tasks_own_timeout(box):
    end = box.gate()
    steps = ["build=kernel.cl", f"gate={end}"]
    box.start(PROBE, *steps, flags=["--no-wait", "--capture-delay=1h"])
    end.wait()
    assert box.helpers()
    box.write("bad.cl", kernel(before="#pragma FAKECL_ON_EXPORT=hang"))
    application(box, "build=bad.cl", env={"CLKILN_HELPER_TIMEOUT": "1s"})
    wait_until(lambda: box.stats()["errors"], "the capture to time out")
    assert "helper_timeout, 1 s" in box.clkiln("explain", "--all").stdout


def test_miss_does_not_list_a_long_queue(box):
    def listings_by_a_miss(variant):
        env = {**IDLE_HELPER, **fault(box, errno.EIO, call="readdir")}
        application(box, f"variant={variant}", "build=kernel.cl", env=env)
        return len(failed_calls(box))

    application(box, env=IDLE_HELPER)
    assert listings_by_a_miss(1000) > 0
    application(box, "print=0", "launch=0", "programs=100", "build=kernel.cl", env=IDLE_HELPER)
    assert listings_by_a_miss(1001) == 0
    assert len(list(box.cache.glob("v1/pending/*.capture"))) == 102
    assert box.stats()["pending"] == 103  # And one for the run whose capture was replaced.
