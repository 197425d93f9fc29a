"""One compile for many: leases, and holders that let the others down."""

import errno
import shutil
import signal
import time

import pytest
from harness import POSE_AS_POCL, kernel, wait_until
from harness.faults import application, fault, in_container, open_files, start_application
from harness.processes import halt

pytestmark = pytest.mark.quick


@pytest.fixture(autouse=True)
def a_lease_that_is_never_freed_hangs_the_test(box):
    box.env["CLKILN_LEASE_TIMEOUT"] = "1 h"


def start_holder(box, *steps, env=None, **how):
    """A process that stays in its compile until the gate opens."""
    gate = box.gate()
    env = {"FAKECL_ON_COMPILE": f"gate:{gate}", **(env or {})}
    holder = start_application(box, *steps, env=env, **how)
    gate.wait()
    return holder, gate


def start_waiters(box, count, *steps):
    def waits(run):
        assert run.process.poll() is None
        return any(path.endswith(".lock") for path in open_files(run.process.pid).values())

    waiters = [start_application(box, *steps) for _ in range(count)]
    wait_until(lambda: all(map(waits, waiters)), "all to wait for the lease")
    return waiters


def finish(runs):
    """Their distinct results, and how many compiles they made."""
    results = {result for run in runs for result in run.finish().results}
    return results, sum(run.compiles for run in runs)


def plain_result(box):
    return set(box.probe(cached=False).results)


@pytest.mark.drivers("intel")
def test_64_processes_that_start_cold_compile_once(box):
    gates = [box.gate() for _ in range(64)]
    start = box.gate()
    # Each has its driver loaded before any of them builds.
    ready = ["programs=0", "build=kernel.cl", "programs=1"]
    crowd = [
        start_application(box, *ready, f"gate={gate}", f"await={start}", "build=kernel.cl")
        for gate in gates
    ]
    for gate in gates:
        gate.wait()
        gate.open()
    start.open()
    assert finish(crowd) == ({42}, 1)
    assert [len(run.results) for run in crowd] == [1] * 64


def test_processes_and_their_threads_wait_for_the_first(box):
    holder, gate = start_holder(box, "threads=8", "build=kernel.cl")
    waiters = start_waiters(box, 4, "threads=8", "build=kernel.cl")
    gate.open()
    assert finish([holder, *waiters]) == (plain_result(box), 1)
    assert list(box.cache.rglob("*.lock")) == []


def test_threads_of_many_processes_compile_each_program_once(box):
    steps = ["threads=4", "programs=20", "build=kernel.cl"]
    crowd = [start_application(box, *steps) for _ in range(4)]
    assert finish(crowd) == (set(box.probe(*steps, cached=False).results), 20)


def test_different_keys_never_wait_for_each_other(box):
    gate = box.gate()
    box.write("slow.cl", kernel(before=f"#pragma FAKECL_ON_COMPILE=gate:{gate}"))
    others = ["programs=300", "build=kernel.cl"]
    steps = ["print=0", "background=slow.cl", f"await={gate.reached}", *others]
    assert application(box, *steps).compiles == 1 + 300


def test_one_waiter_takes_over_from_a_holder_that_dies(box):
    holder, _ = start_holder(box)
    waiters = start_waiters(box, 4)
    holder.process.kill()
    assert finish(waiters) == (plain_result(box), 1)


def test_child_of_a_dead_holder_does_not_keep_its_lease(box):
    compiling, child = box.gate(), box.gate()
    steps = ["background=kernel.cl", f"await={compiling.reached}", f"idle-child={child}"]
    env = {"FAKECL_ON_COMPILE": f"gate:{compiling}"}
    holder = start_application(box, *steps, f"await={child}", env=env)
    child.wait()
    waiters = start_waiters(box, 2)
    holder.process.kill()
    assert finish(waiters) == (plain_result(box), 1)


def test_holder_that_becomes_another_program_frees_its_lease(box):
    compiling = box.gate()
    steps = ["background=kernel.cl", f"await={compiling.reached}", "exec", "sleep", "3600"]
    holder = start_application(box, *steps, env={"FAKECL_ON_COMPILE": f"gate:{compiling}"})
    compiling.wait()
    assert application(box).compiles == 1
    assert holder.process.poll() is None


def test_nobody_waits_long_for_a_holder_that_is_stopped(box):
    holder, gate = start_holder(box)
    halt(holder.process.pid, signal.SIGSTOP)
    assert application(box).compiles == 1
    assert application(box).compiles == 0
    holder.process.send_signal(signal.SIGCONT)
    gate.open()
    assert set(holder.finish().results) == plain_result(box)


def test_wait_for_a_holder_that_hangs_ends_at_lease_timeout(box):
    start_holder(box)
    started = time.monotonic()
    run = application(box, "threads=3", "build=kernel.cl", env={"CLKILN_LEASE_TIMEOUT": "300 ms"})
    assert time.monotonic() - started >= 0.3
    assert set(run.results) == plain_result(box)


def test_waiters_go_on_when_the_holder_stores_nothing(box):
    holder, gate = start_holder(box, env={"FAKECL_ON_EXPORT": "fail"})
    waiters = start_waiters(box, 2)
    gate.open()
    assert finish([holder, *waiters])[0] == plain_result(box)
    box.write("kernel.cl", "#error no\n")
    plain = box.probe(cached=False).reports
    assert application(box, "threads=4", "build=kernel.cl").reports == plain * 4


def test_on_pocl_waiters_do_not_wait_for_the_capture(box):
    capture = box.gate()
    box.env.update(POSE_AS_POCL, FAKECL_ON_EXPORT=f"gate:{capture}", CLKILN_CAPTURE_DELAY="0s")
    holder, gate = start_holder(box)
    waiters = start_waiters(box, 3)
    assert [run.compiles for run in waiters] == [0] * 3
    gate.open()
    capture.wait()
    assert finish([holder, *waiters])[0] == plain_result(box)
    assert application(box).exports == 0


@pytest.mark.drivers("pocl")
def test_on_pocl_all_but_the_first_hit_the_drivers_cache(box):
    crowd = [start_application(box, env={"POCL_DEBUG": "llvm"}) for _ in range(4)]
    assert finish(crowd)[0] == {42}
    assert sum("Writing program.bc" in run.stderr for run in crowd) == 1


def test_devices_wanted_in_opposite_order_do_not_deadlock(box):
    box.env.update(FAKECL_DEVICES="A,B", FAKECL_ON_COMPILE=1)
    orders = [[f"devices={order}", "programs=30", "build=kernel.cl"] for order in ["0,1", "1,0"]]
    crowd = [start_application(box, *steps) for steps in orders * 2]
    for run, steps in zip(crowd, orders * 2, strict=True):
        assert run.finish().reports == box.probe(*steps, cached=False).reports
    assert sum(call.devices for run in crowd for call in run.calls if call.name == "build") == 60


def test_containers_with_the_same_process_id_share_a_cache(box):
    # With no locks, they write the same entries at the same time.
    steps = ["programs=50", "build=kernel.cl"]
    start = box.gate()
    env = fault(box, errno.ENOLCK, call="lock")
    twins = [
        start_application(box, f"gate={start}", "usage", *steps, under=in_container(), env=env)
        for _ in range(2)
    ]
    start.wait()
    start.open()
    plain = box.probe(*steps, cached=False).reports
    for run in twins:
        usage, *reports = run.finish().reports
        assert (usage["pid"], reports) == (1, plain)
    assert application(box, *steps).compiles == 0
    assert box.stats()["errors"] == 0


def test_container_waits_for_the_compile_of_another(box):
    holder, gate = start_holder(box, under=in_container())
    waiters = start_waiters(box, 1)
    gate.open()
    assert finish([holder, *waiters]) == (plain_result(box), 1)


def test_crowd_that_meets_one_stale_entry_does_not_give_the_key_up(box):
    application(box)
    box.env["FAKECL_GENERATION"] = 2
    refusers = [start_holder(box) for _ in range(3)]
    for run, gate in refusers:
        gate.open()
        run.finish()
    assert application(box).compiles == 0


def test_crowd_waits_for_one_compile_though_a_capture_is_left_over(box):
    box.env.update(POSE_AS_POCL, CLKILN_HELPER=shutil.which("true"))
    application(box)
    holder, gate = start_holder(box)
    waiters = start_waiters(box, 2)
    gate.open()
    assert finish([holder, *waiters])[0] == plain_result(box)
