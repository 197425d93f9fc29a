"""The command `clkiln warm` and its workers. test_recordings.py has what a replay must preserve."""

import os
import pty
import signal

import pytest
from harness import POSE_AS_NVIDIA, POSE_AS_POCL, PROBE, kernel, wait_until
from harness.fleet import Fleet, patient

pytestmark = pytest.mark.quick

RECORD = {"CLKILN_RECORD": "1"}
UPGRADED = {"FAKECL_DRIVER_VERSION": "99"}


def tally(run):
    return {name: count for name, count in run.json().items() if count and name != "problems"}


def write_sources(box, count, before=""):
    return [box.write(f"k{n}.cl", kernel(n, before)).name for n in range(count)]


def start_warm(box, *arguments, **how):
    return box.start(box.command, "warm", *arguments, cached=False, **how)


def wait_for_quiet(box):
    wait_until(lambda: not box.processes(), "the workers to end")
    assert not list(box.cache.glob("v1/tmp/*"))


def test_warming_after_a_driver_upgrade_compiles_each_recording_once(box):
    box.probe("programs=5", "build=kernel.cl", env=RECORD)
    box.env.update(UPGRADED)
    first, second = box.clkiln("warm", "--json"), box.clkiln("warm", "--json")
    assert (first.helper_compiles, tally(first), first.stderr) == (5, {"compiled": 5}, "")
    assert (second.helper_compiles, tally(second)) == (0, {"cached": 5})
    warm = box.probe("programs=5", "build=kernel.cl")
    assert warm.compiles == 0
    assert warm.reports == box.probe("programs=5", "build=kernel.cl", cached=False).reports
    wait_for_quiet(box)


def test_an_empty_cache_is_no_error_and_says_how_to_record(box):
    assert "--record" in box.clkiln("warm").stderr


@pytest.mark.parametrize(
    ("flags", "steps"),
    [
        ([], ["null-options"]),
        (["--options", ""], ["options="]),
        (["--options", "-DA=1 -I inc", "--options=-DA=2 -I inc"], ["options=-DA=1 -I inc"]),
        (["--options", "-DA=1 -I inc", "--options=-DA=2 -I inc"], ["options=-DA=2 -I inc"]),
    ],
)
@pytest.mark.parametrize("extra", ["", "-DEXTRA"])
def test_a_file_is_warmed_with_the_options_that_the_application_gives(box, flags, steps, extra):
    box.env["CLKILN_BUILD_OPTIONS"] = extra
    box.write("a file.cl", "\ufeff\n" + kernel(before='#include "h.h"').replace("\n", "\r\n"))
    box.write("h.h", "int h;\n")
    box.clkiln("warm", *flags, "a file.cl")
    warm = box.probe(*steps, "build=a file.cl")
    assert (warm.compiles, len(warm.results)) == (0, 1)


def test_files_that_build_are_recorded_if_asked(box):
    box.write("bad.cl", "#error no\n")
    box.clkiln("warm", "--record", "kernel.cl", "bad.cl", status=1)
    assert tally(box.clkiln("warm", "--json", env=UPGRADED)) == {"compiled": 1}


def test_a_file_that_cannot_be_cached_is_skipped_with_the_reason(box):
    box.write("dated.cl", kernel("sizeof __DATE__"))
    run = box.clkiln("warm", "--json", "dated.cl", "kernel.cl")
    assert tally(run) == {"compiled": 1, "skipped": 1}
    assert "dated.cl" in run.stderr and "__DATE__" in run.stderr


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["kernel.cl", "absent.cl"], 1, "absent.cl does not exist"),
        (["."], 1, "directory"),
        (["-j", "0"], 2, "write 1 to"),
        (["-j2x"], 2, "write 1 to"),
        (["--options=-DA"], 2, "needs a FILE"),
        (["--device", "Z80", "kernel.cl"], 1, "none of the devices"),
        (["--mode", "read-only", "kernel.cl"], 1, "--mode on"),
        (["--dir", "kernel.cl/cache", "kernel.cl"], 1, "kernel.cl/cache"),
    ],
)
def test_a_mistake_is_named_before_anything_is_compiled(box, arguments, status, message):
    run = box.clkiln("warm", *arguments, status=status)
    assert (message in run.stderr, run.helper_compiles) == (True, 0), run.stderr


@pytest.mark.parametrize(
    ("choice", "cold"),
    [([], []), (["--device=BIG"], [2, 3]), (["--device=cpu", "--device=small"], [0])],
)
def test_twins_compile_once_and_devices_can_be_chosen(box, choice, cold):
    box.env["FAKECL_DEVICES"] = "big,big,small,host:cpu"
    assert box.clkiln("warm", *choice, "kernel.cl").helper_compiles == 3 - len(cold)
    assert [n for n in range(4) if box.probe(f"devices={n}", "build=kernel.cl").compiles] == cold


def test_as_many_compiles_run_at_once_as_there_are_jobs(box):
    gate = box.gate()
    sources = write_sources(box, 8, f"#pragma FAKECL_ON_COMPILE=gate:{gate}")
    run = start_warm(box, "-j3", *sources)
    wait_until(lambda: run.helper_compiles == 3, "three compiles at once")
    gate.open()
    run.finish()
    assert (run.helper_compiles, len({call.pid for call in run.calls})) == (8, 3)


def test_there_is_a_worker_for_each_core_by_default(box):
    cores = sorted(os.sched_getaffinity(0))[:2]
    gate = box.gate()
    sources = write_sources(box, 6, f"#pragma FAKECL_ON_COMPILE=gate:{gate}")
    run = start_warm(box, *sources, preexec_fn=lambda: os.sched_setaffinity(0, cores))
    wait_until(lambda: run.helper_compiles == len(cores), "a compile on each core")
    gate.open()
    assert len({call.pid for call in run.finish().calls}) == len(cores)


def test_a_long_list_is_shared_among_fresh_workers(box):
    box.probe("programs=201", "print=0", "launch=0", "build=kernel.cl", env=RECORD)
    run = box.clkiln("warm", "-j1", "--json", env=UPGRADED)
    assert (tally(run), len({call.pid for call in run.calls})) == ({"compiled": 201}, 2)


def test_the_longest_compile_goes_first(box):
    for name, delay in [("medium", 500), ("short", 0), ("long", 1000)]:
        box.write("kernel.cl", kernel().replace("answer", name))
        box.probe(env={**RECORD, "FAKECL_ON_COMPILE": delay})
    # As measured: a busy machine can make the short compile the longest.
    entries = sorted(box.clkiln("list", "--json").json(), key=lambda e: -e["compile_seconds"])
    log = box.clkiln("warm", "-j1", "--log=stderr", env=UPGRADED).stderr
    first, second, third = (log.index(f"{entry['kernels'][0]} (") for entry in entries)
    assert first < second < third


@pytest.mark.parametrize(
    ("fault", "outcome", "reason"),
    [
        ("COMPILE=crash", "crashed", "signal 6"),
        ("EXPORT=crash", "crashed", "signal 6"),
        ("COMPILE=hang", "timed-out", "helper_timeout"),
        ("COMPILE=fail", "failed", "failing as told"),
    ],
)
def test_a_faulty_compile_costs_one_recipe_and_is_named(box, fault, outcome, reason):
    box.write("bad.cl", kernel(before=f"#pragma FAKECL_ON_{fault}"))  # The longest, so the first.
    limit = ["--helper-timeout=4s"] if outcome == "timed-out" else []
    run = box.clkiln("warm", "-j1", "--json", *limit, "bad.cl", *write_sources(box, 3), status=1)
    assert tally(run) == {"compiled": 3, "failed": 1}
    assert [(p["name"], p["outcome"]) for p in run.json()["problems"]] == [("bad.cl", outcome)]
    assert "bad.cl" in run.stderr and reason in run.stderr
    wait_for_quiet(box)


def test_a_recording_that_crashes_is_named_by_its_kernels_and_application(box):
    box.probe(env=RECORD)
    run = box.clkiln("warm", env={**UPGRADED, "FAKECL_ON_COMPILE": "crash"}, status=1)
    assert "crashed: answer (probe, recording " in run.stderr


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_an_interrupted_run_leaves_nothing_behind_and_resumes(box, how):
    gate = box.gate()
    box.write("first.cl", kernel(before="//" + "x" * 1000))
    box.write("second.cl", kernel(before=f"#pragma FAKECL_ON_COMPILE=gate:{gate}"))
    arguments = ["-j1", "--json", "kernel.cl", "first.cl", "second.cl"]
    run = start_warm(box, *arguments, preexec_fn=lambda: signal.signal(signal.SIGINT, 0))
    gate.wait()
    run.process.send_signal(how)
    run.finish(-how)
    wait_for_quiet(box)
    gate.open()
    resumed = box.clkiln("warm", *arguments)
    assert (tally(resumed), resumed.helper_compiles) == ({"cached": 1, "compiled": 2}, 2)


def test_two_runs_at_once_compile_each_recipe_once(box):
    sources = write_sources(box, 4, "#pragma FAKECL_ON_COMPILE=100")
    runs = [start_warm(box, "-j2", *sources) for _ in range(2)]
    assert sum(run.finish().helper_compiles for run in runs) == 4


def test_a_damaged_entry_is_compiled_again_and_recache_compiles_all(box):
    sources = write_sources(box, 2)
    box.clkiln("warm", *sources)
    next(box.cache.rglob("*.entry")).write_bytes(b"damaged")
    assert box.clkiln("warm", *sources).helper_compiles == 1
    assert box.clkiln("warm", "--mode=recache", *sources).helper_compiles == 2


def test_a_header_that_changes_during_the_compile_stores_nothing(box):
    gate = box.gate()
    box.write("h.h", "int a;\n")
    box.write("kernel.cl", kernel(before=f'#include "h.h"\n#pragma FAKECL_ON_COMPILE=gate:{gate}'))
    run = start_warm(box, "--json", "kernel.cl")
    gate.wait()
    box.write("h.h", "int b;\n")
    gate.open()
    assert (tally(run.finish()), box.stats()["entries"]) == ({"skipped": 1}, 0)


def test_a_dear_binary_that_does_not_load_is_not_stored(box):
    box.env.update(POSE_AS_POCL, FAKECL_ON_LOAD="fail")
    assert "refuses" in box.clkiln("warm", "kernel.cl", status=1).stderr
    assert box.stats()["entries"] == 0


def test_a_pending_capture_is_finished_and_not_displaced(box):
    box.env.update({**POSE_AS_POCL, **RECORD, "CLKILN_CAPTURE_DELAY": "1h"})
    gate = box.gate()
    box.start(PROBE, "build=kernel.cl", f"gate={gate}", flags=["--no-wait"])
    gate.wait()
    assert box.stats()["entries"] == 0
    assert tally(box.clkiln("warm", "--json")) == {"cached": 1}


def test_warmed_entries_have_machine_code(box):
    box.env.update(POSE_AS_NVIDIA)
    run = box.clkiln("warm", "-j1", *write_sources(box, 2))
    assert len({call.pid for call in run.calls}) == 1
    assert box.probe("null-options", "build=k0.cl", "build=k1.cl").compiles == 0
    assert not any(box.driver_cache.iterdir())  # The driver had nothing to assemble.


def test_new_entries_reach_the_remote_and_what_it_has_is_not_compiled(box):
    fleet = Fleet(box, patient(f"file://{box.root}/shared"))
    (box.root / "shared").mkdir()
    assert fleet.writer().clkiln("warm", "kernel.cl").helper_compiles == 1
    assert fleet.reader().probe("null-options", "build=kernel.cl").compiles == 0
    reader = fleet.reader()
    fetching = reader.clkiln("warm", "--json", "kernel.cl")
    assert (tally(fetching), fetching.helper_compiles) == ({"cached": 1}, 0)
    assert reader.stats()["entries"] == 1


@pytest.mark.parametrize(
    ("flags", "trust", "status", "compiles"),
    [
        (["--recordings"], "--trusted-keys={work}/own.pub", 0, 1),
        (["--recordings"], "--trust-remote", 0, 1),
        (["--recordings"], "--trusted-keys={work}/stranger.pub", 1, 0),
        (["--recordings"], "--trust-remote=false", 1, 0),
        ([], "--trust-remote", 0, 0),
    ],
)
def test_anothers_recording_is_warmed_only_if_sent_and_trusted(box, flags, trust, status, compiles):
    for key in ("own", "stranger"):
        box.clkiln("keygen", key)
    box.probe(env=RECORD)
    box.clkiln("export", "--signing-key=own", *flags, "bundle")
    other = box.another_machine()
    other.env.update(UPGRADED)
    other.clkiln("import", trust.format(work=box.work), box.work / "bundle", status=status)
    assert other.clkiln("warm").helper_compiles == compiles
    assert other.probe().compiles == 1 - compiles


def test_a_terminal_gets_a_progress_bar(box):
    screen, terminal = pty.openpty()
    box.clkiln("warm", *write_sources(box, 2), stderr=terminal)
    os.set_blocking(screen, False)
    shown = b""
    while b"2/2\r\x1b[K" not in shown:
        shown += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"0/2" in shown and b"#] 2/2" in shown
