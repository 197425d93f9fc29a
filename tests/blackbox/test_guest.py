"""Nothing of clkiln's reaches the application, however it lives and ends."""

import os
import random
import resource
import signal
import sys
from pathlib import Path

import pytest
from harness import BUILD, LAYER, POSE_AS_POCL, PROBE, kernel, require_program, wait_until
from harness.faults import application, as_another_user, in_container, open_files, start_application
from harness.processes import adopt_orphans, wait_for_ended_threads

# The compile counter has a lock and a file of its own, which some of these tests would trip over.
ALONE = {"OPENCL_LAYERS": LAYER}


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return dict(map(str.strip, line.split(":", 1)) for line in lines)


def children_of(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def hold_signals():
    """A blocked signal stays pending, where the test can see it."""
    signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())


def hold_signals_and_adopt_orphans():
    hold_signals()
    adopt_orphans()


def limited(what, value):
    return lambda: resource.setrlimit(what, (value, value))


@pytest.mark.parametrize("role", ["ordinary", "subreaper", "process 1"])
def test_helper_leaves_no_signal_child_thread_or_descriptor(box, role):
    box.env.update(POSE_AS_POCL, CLKILN_CAPTURE_DELAY="0s")
    gate = box.gate()
    steps = ["programs=0", "build=kernel.cl", "usage", "programs=3", "print=0", "build=kernel.cl"]
    how = {"preexec_fn": hold_signals_and_adopt_orphans if role == "subreaper" else hold_signals}
    if role == "process 1":
        how = {"under": [*in_container(), "env", "--block-signal"]}
    run = start_application(box, *steps, f"gate={gate}", "usage", **how)
    gate.wait()
    wait_until(lambda: len(box.entries()) == 3 and not box.helpers(), "the helpers to end")
    pid = children_of(run.process.pid)[0] if role == "process 1" else run.process.pid
    wait_for_ended_threads(pid)
    status = status_of(pid)
    assert int(status["SigBlk"], 16) >> (signal.SIGCHLD - 1) & 1
    assert (int(status["SigPnd"], 16), int(status["ShdPnd"], 16)) == (0, 0)
    assert role != "ordinary" or children_of(pid) == []
    gate.open()
    before, after = run.finish().reports
    for name in ["descriptors", "threads", "has_child"]:
        assert after[name] == before[name]


@pytest.mark.usefixtures("each_way_to_capture")
def test_signal_mask_and_handlers_stay_as_they_were(box):
    def signals_after(*steps):
        gate = box.gate()
        run = start_application(box, *steps, "build=kernel.cl", f"gate={gate}")
        gate.wait()
        return [status_of(run.process.pid)[name] for name in ["SigBlk", "SigIgn", "SigCgt"]]

    assert signals_after() == signals_after("programs=0")


@pytest.mark.quick
def test_helper_works_for_an_application_that_ignores_sigchld(box):
    box.env.update(POSE_AS_POCL)
    application(box, preexec_fn=lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN))
    wait_until(box.entries, "the capture")


@pytest.mark.parametrize("before", [None, adopt_orphans], ids=["ordinary", "subreaper"])
def test_helper_holds_none_of_the_applications_files(box, before):
    gate = box.gate()
    box.env.update(POSE_AS_POCL, FAKECL_ON_EXPORT=f"gate:{gate}")
    with box.write("own", "").open() as own:
        # `finish` returns only when every holder of the pipes has let go.
        application(box, pass_fds=[own.fileno()], preexec_fn=before)
    gate.wait()
    assert box.helpers()
    for pid in box.processes():
        assert not any("pipe" in path or path == own.name for path in open_files(pid).values())


def test_lease_does_not_take_the_number_of_a_closed_stream(box):
    gate = box.gate()
    env = {**ALONE, "FAKECL_ON_COMPILE": f"gate:{gate}", "CLKILN_LOG": "stderr"}
    steps = ["print=0", "build=kernel.cl"]
    run = start_application(
        box, *steps, env=env, under=["sh", "-c", 'exec "$@" <&- >&- 2>&-', "sh"]
    )
    gate.wait()
    [(number, path)] = [item for item in open_files(run.process.pid).items() if ".lock" in item[1]]
    assert number > 2, path
    gate.open()
    run.finish()
    assert application(box, env={**ALONE, "FAKECL_ON_COMPILE": "fail"}).reports[0]["status"] == 0


def test_log_to_a_closed_pipe_raises_no_signal(box):
    reader, writer = os.pipe()
    os.close(reader)
    run = application(box, env={"CLKILN_LOG": "stderr", "CLKILN_DUMP": "stderr"}, stderr=writer)
    os.close(writer)
    assert run.reports == box.probe(cached=False).reports


@pytest.mark.usefixtures("each_way_to_capture")
@pytest.mark.parametrize("size", [0, 100, 3000])
def test_file_size_limit_raises_no_signal_and_leaves_no_partial_entry(box, size):
    box.env.update(FAKECL_PADDING=4000)
    steps = ["programs=5", "build=kernel.cl"]
    run = application(box, *steps, env=ALONE, preexec_fn=limited(resource.RLIMIT_FSIZE, size))
    assert run.reports == box.probe(*steps, cached=False).reports
    box.wait_for_helpers()
    assert box.entries() == []


@pytest.mark.usefixtures("each_way_to_capture")
def test_build_needs_no_more_descriptors_than_it_does_uncached(box):
    box.write("kernel.cl", kernel(before='#include "a.h"'))
    box.write("a.h", "int a;\n")
    plain = box.probe(cached=False).reports
    for spare in [1, 2, 3, 40]:
        # The loader needs more while it starts, so the limit comes after that.
        gate = box.gate()
        steps = ["programs=0", "build=kernel.cl", "programs=1", f"gate={gate}", "build=kernel.cl"]
        run = start_application(box, *steps, env={**ALONE, "CLKILN_NAMESPACE": spare})
        gate.wait()
        wait_until(
            lambda pid=run.process.pid: len(open_files(pid)) == 3, "the gate's file to close"
        )
        resource.prlimit(run.process.pid, resource.RLIMIT_NOFILE, (3 + spare,) * 2)
        gate.open()
        assert (run.finish().reports, run.stderr) == (plain, "")


def test_build_works_where_no_process_can_be_started(box):
    log = box.root / "control/log"
    box.env.update(POSE_AS_POCL, CLKILN_DIR=box.root / "control/cache", CLKILN_LOG=log)
    under = [*as_another_user(box), "prlimit", "--nproc=0"]
    assert application(box, under=under).reports == box.probe(cached=False).reports
    assert "cannot start" in log.read_text()


@pytest.mark.parametrize("large", ["header", "entry"])
def test_build_works_where_the_cache_finds_no_memory(box, large):
    # The driver's compile reads neither.
    box.write("kernel.cl", kernel(before='#ifdef UNKNOWN\n# include "large.h"\n#endif'))
    if large == "header":
        os.truncate(box.write("large.h", ""), 32 << 20)
    else:
        application(box)
        os.truncate(box.entries()[0], 32 << 20)
    gate = box.gate()
    steps = ["programs=0", "build=kernel.cl", "programs=1", f"gate={gate}", "build=kernel.cl"]
    run = start_application(box, *steps, env={"CLKILN_LOG": "stderr"})
    gate.wait()
    limit = (int(status_of(run.process.pid)["VmSize"].split()[0]) << 10) + (8 << 20)
    resource.prlimit(run.process.pid, resource.RLIMIT_AS, (limit, limit))
    gate.open()
    assert run.finish().reports == box.probe(cached=False).reports
    assert "bad_alloc" in run.stderr


@pytest.mark.usefixtures("each_way_to_capture")
def test_builds_fit_on_a_small_stack(box):
    box.env.update(CLKILN_LOG=box.root / "log")
    box.write(box.home / ".config/clkiln/config.toml", 'namespace = "small"\n')
    box.write("kernel.cl", kernel(before='#include "a.h"'))
    box.write("a.h", "int a;\n")
    steps = ["threads=3", "variant-per-thread", "build=kernel.cl", "link=kernel.cl"]
    plain = sorted(box.probe(*steps, cached=False).results)
    for _ in ["cold", "warm"]:
        # New threads get a stack of this size too.
        run = application(box, *steps, preexec_fn=limited(resource.RLIMIT_STACK, 64 << 10))
        assert sorted(run.results) == plain


@pytest.mark.quick
@pytest.mark.usefixtures("each_way_to_capture")
@pytest.mark.parametrize("ending", [[], ["_exit"], ["exec", "true"]], ids=["exit", "_exit", "exec"])
def test_application_may_end_while_its_threads_build(box, ending):
    box.env["ASAN_OPTIONS"] = f"{box.env.get('ASAN_OPTIONS', '')}:detect_leaks=0"
    dice = random.Random(1)
    for _ in range(3):
        busy = ["print=0", "build=kernel.cl", "threads=2", "programs=9999", "background=kernel.cl"]
        run = application(box, *busy, f"pause={dice.randrange(5000)}", *ending)
        assert run.stderr == ""
    assert box.probe().reports == box.probe(cached=False).reports


@pytest.mark.quick
@pytest.mark.parametrize("ending", [["_exit"], ["exec", "true"]], ids=["_exit", "exec"])
def test_capture_outlives_an_application_that_ends_abruptly(box, ending):
    box.run(PROBE, "build=kernel.cl", *ending, env=POSE_AS_POCL)
    assert box.probe(env=POSE_AS_POCL).compiles == 0


def test_child_forked_during_a_compile_gets_the_same_program(box):
    gate, child = box.gate(), box.gate()
    box.env.update(FAKECL_ON_COMPILE=f"gate:{gate}", CLKILN_LEASE_TIMEOUT="1 h")
    steps = ["print=0", "background=kernel.cl", f"await={gate.reached}", "print=1", "fork"]
    run = start_application(box, *steps, f"gate={child}", "build=kernel.cl")
    child.wait()
    child.open()
    gate.open()
    assert (run.finish().reports, run.compiles) == (box.probe(cached=False).reports, 1)


@pytest.mark.usefixtures("each_way_to_capture")
def test_child_forked_at_any_moment_of_a_build_can_build(box):
    box.env.update(CLKILN_LEASE_TIMEOUT="1 h", CLKILN_HELPER="/bin/true")
    plain = box.probe(cached=False).reports
    dice = random.Random(2)
    for turn in range(40):
        busy = ["print=0", "programs=0", "build=kernel.cl", "programs=99", "background=kernel.cl"]
        child = [
            f"pause={dice.randrange(2000)}",
            "fork",
            "programs=1",
            "print=1",
            "build=kernel.cl",
        ]
        run = application(box, *busy, *child, env={**ALONE, "CLKILN_NAMESPACE": turn})
        assert run.reports == plain


PLUGIN_HOST = """
import _ctypes, errno, os, sys
from ctypes import CDLL, c_void_p, get_errno, set_errno

cl = CDLL("libOpenCL.so.1")
cl.clCreateContextFromType.restype = c_void_p
context = c_void_p(cl.clCreateContextFromType(None, 1, None, None, None))
for turn in ["miss", "hit"]:
    library = CDLL(sys.argv[1], use_errno=True)
    library.clkiln_build.restype = c_void_p
    set_errno(errno.EDOM)
    program = library.clkiln_build(context, open("kernel.cl", "rb").read(), None, None)
    assert program and get_errno() == errno.EDOM, (turn, program, get_errno())
    _ctypes.dlclose(library._handle)
    if os.fork() == 0:
        os._exit(0)
    assert os.wait()[1] == 0
"""


def test_library_leaves_errno_alone_and_may_be_unloaded(box):
    run = box.run(sys.executable, "-c", PLUGIN_HOST, BUILD / "lib/libclkiln.so", cached=False)
    assert (run.compiles, run.loads) == (1, 1)


@pytest.mark.parametrize("before", [None, adopt_orphans], ids=["ordinary", "subreaper"])
@pytest.mark.parametrize("tool", ["valgrind", "qemu"])
@pytest.mark.wide
def test_helper_starts_under_an_emulator(box, tool, before):
    # The key of a CPU device would hold the emulator's instruction sets, which the helper lacks.
    box.env.update(POSE_AS_POCL, FAKECL_DEVICES="Card:gpu")
    if tool == "valgrind":
        under = [require_program("valgrind"), "--quiet", "--tool=none"]
    else:
        under = [require_program(f"qemu-{os.uname().machine}")]
    run = application(box, under=under, preexec_fn=before)
    assert (run.reports, run.stderr) == (box.probe(cached=False).reports, "")
    wait_until(box.entries, "the capture")


@pytest.mark.quick
@pytest.mark.usefixtures("each_way_to_capture")
def test_thread_that_is_cancelled_finishes_its_build_first(box):
    plain = box.probe(cached=False).reports
    for _ in ["miss", "hit"]:
        assert box.probe("cancelled", "build=kernel.cl", env=ALONE).reports == plain
    assert box.stats()["hits"] == 1
