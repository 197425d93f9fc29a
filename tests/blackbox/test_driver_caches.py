"""A driver's own cache may be stale or damaged. None of that reaches an entry on any host."""

import shutil
import sys
from pathlib import Path

import pytest
from harness import drivers, kernel
from harness.fleet import Fleet, patient
from harness.locations import COUNTER, SUPPORT

WITH_A_CACHE = ["pocl", "pocl7", "rusticl", "intel-gpu", "amd", "nvidia"]
STEPS = [sys.executable, "-B", Path(__file__).parent / "apps/steps.py"]

# The value is in the kernel's name too, for a device that runs nothing.
SOURCE = """
# include "h.h"
#if __has_include("probed.h")
#define PROBED 100
#else
#define PROBED 0
#endif
#ifndef OPTION
#define OPTION 0
#endif
#define JOINED(a, b, c) v##a##_##b##_##c
#define NAME(a, b, c) JOINED(a, b, c)
kernel void NAME(HEADER, PROBED, OPTION)(global uint* out) { *out = HEADER + PROBED + OPTION; }
"""
# A variable of each driver's that adds options.
OPTION_VARIABLES = {
    "pocl": "POCL_EXTRA_BUILD_FLAGS",
    "pocl7": "POCL_EXTRA_BUILD_FLAGS",
    "intel-gpu": "IGC_ExtraOCLOptions",
    "amd": "AMD_OCL_BUILD_OPTIONS_APPEND",
}


@pytest.fixture
def fleet(box):
    return Fleet(box, patient(f"file://{box.root}/shared"))


def with_own_cache(machine):
    """Intel's GPU driver keeps its cache where the working folder has a place for one."""
    (machine.driver_cache / "intel").mkdir(exist_ok=True)
    if not (machine.work / "cl_cache").is_symlink():
        (machine.work / "cl_cache").symlink_to(machine.driver_cache / "intel")
    return machine


def build(machine, **how):
    """Gives the values that the code holds, and how often the application compiled."""
    machine.write("kernel.cl", SOURCE)
    launch = machine.driver not in ("intel-gpu", "amd")
    # AMD's driver does not look in the working folder by itself.
    steps = [f"launch={int(launch)}", *["options=-I."] * (machine.driver == "amd")]
    run = with_own_cache(machine).probe(*steps, "build=kernel.cl", **how)
    [built] = run.reports[0]["kernels"]
    values = tuple(int(part) for part in built["name"][1:].split("_"))
    assert not launch or built["result"] == sum(values)
    return values, run.compiles


def lay_out(machine, header, probed=False):
    machine.write("h.h", f"#define HEADER {header}\n")
    if probed:
        machine.write("probed.h", "")


def assert_stored(fleet, host, header, probed=False):
    """On the host once its driver's cache is deleted, and on another."""
    host.empty_driver_cache()
    for machine in (host, fleet.reader()):
        lay_out(machine, header, probed)
        assert build(machine) == ((header, 100 * probed, 0), 0)


@pytest.mark.drivers(*WITH_A_CACHE)
def test_input_that_has_changed_since_the_drivers_cache_was_filled_is_compiled(fleet):
    host = fleet.writer()
    lay_out(host, 1)
    variable = OPTION_VARIABLES.get(host.driver)
    if variable:
        assert build(host, cached=False, env={variable: "-DOPTION=10"})[0] == (1, 0, 10)
        assert build(host, env={variable: "-DOPTION=20"}) == ((1, 0, 20), 1)
    build(host, cached=False)
    has_cache = any(path.is_file() for path in host.driver_cache.rglob("*"))
    assert has_cache == (host.driver != "amd" or drivers.amd_has_a_cache())

    states = [(1, False), (2, False), (2, True)]
    for state in states:
        lay_out(host, *state)
        assert build(host) == ((state[0], 100 * state[1], 0), 1)
    (host.work / "probed.h").unlink()
    for state in states:
        assert_stored(fleet, host, *state)


# What happens as the compile begins, and as it ends.
FLIPS = {
    "written": ("echo '#define HEADER 2' >h.h", "echo '#define HEADER 1' >h.h"),
    "probed": ("touch probed.h", "rm probed.h"),
}
FLIPS_OF_A_PATH = {
    "renamed": ("mv inc/h.h old; echo 2 >inc/h.h", "mv old inc/h.h"),
    "time-kept": ("cp -p inc/h.h old; echo 2 >inc/h.h", "cp -p old inc/h.h"),
    "hard-link": ("echo 2 >elsewhere", "echo 1 >elsewhere"),
    "shadowed": ("echo 2 >h.h", "rm h.h"),
    "new-folder": ("mkdir first; echo 2 >first/h.h", "rm -r first"),
    "folder": ("mv real old; mv other real", "mv real other; mv old real"),
    "symlink": ("ln -sfn other inc", "ln -sfn current inc"),
    "second-symlink": ("ln -sfn other current", "ln -sfn real current"),
}


def meddled(machine):
    layers = [*drivers.layers(machine.driver), COUNTER, SUPPORT / "libmeddler.so"]
    machine.env["OPENCL_LAYERS"] = ":".join(map(str, layers))
    return machine


@pytest.mark.drivers(*WITH_A_CACHE)
def test_input_that_changes_and_changes_back_during_the_compile_leaves_nothing_wrong(box, fleet):
    fleet.variables["OPENCL_LAYERS"] = meddled(box).env["OPENCL_LAYERS"]
    host = fleet.writer()
    lay_out(host, 1)
    for before, after in FLIPS.values():
        assert build(host, env={"MEDDLER_BEFORE": before, "MEDDLER_AFTER": after})[0] != (1, 0, 0)
        assert host.entries() == []
    assert build(host) == ((1, 0, 0), 1)
    assert_stored(fleet, host, 1)


@pytest.mark.quick
@pytest.mark.usefixtures("each_way_to_capture")
@pytest.mark.parametrize("flip", FLIPS_OF_A_PATH)
def test_no_way_to_swap_a_header_for_a_while_goes_unseen(box, flip):
    box.write("kernel.cl", kernel(before='#include "h.h"'))
    box.write("other/h.h", "2\n")
    (box.work / "elsewhere").hardlink_to(box.write("real/h.h", "1\n"))
    (box.work / "current").symlink_to("real")
    (box.work / "inc").symlink_to("current")
    steps = ["options=-I first -I inc", "build=kernel.cl"]
    plain = box.probe(*steps, cached=False).results
    before, after = FLIPS_OF_A_PATH[flip]
    flipped = meddled(box).probe(*steps, env={"MEDDLER_BEFORE": before, "MEDDLER_AFTER": after})
    assert (flipped.results != plain, box.entries()) == (True, [])
    assert "a header changed during the compile" in box.clkiln("explain").stdout

    # Other files come and go in the same folders.
    cold = box.probe(*steps, env={"MEDDLER_BEFORE": "touch log inc/log", "MEDDLER_AFTER": "rm log"})
    warm = box.probe(*steps)
    assert (cold.results, warm.results, warm.compiles) == (plain, plain, 0)


@pytest.mark.drivers("rusticl")
def test_header_that_flips_while_a_worker_compiles_stores_nothing(box):
    lay_out(box, 1)
    box.write("kernel.cl", SOURCE)
    flip = dict(zip(["MEDDLER_BEFORE", "MEDDLER_AFTER"], FLIPS["written"], strict=True))
    warming = meddled(box).clkiln("warm", "kernel.cl", env=flip, status=None)
    assert "a header changed during the compile" in warming.stdout + warming.stderr
    assert box.entries() == []


def value_after(machine, *steps, **how):
    run = machine.run(*STEPS, *steps, **how)
    return run.reports[-1]["value"], run.compiles


def first(value):
    return f"kernel void first(global int* out) {{ out[get_global_id(0)] = {value}; }}\n"


def zero_a_block(library, _):
    content = bytearray(library.read_bytes())
    at = content.index(b"\x2a\0\0\0", 0x400)  # The kernel's constant.
    content[at] = 0
    library.write_bytes(content)


def replace_with_anothers(library, other):
    library.unlink()
    shutil.copy(other, library)


@pytest.mark.drivers("pocl", "pocl7")
@pytest.mark.parametrize(
    ("left_by", "damage"),
    [
        ("a plain run", replace_with_anothers),
        ("a plain run", zero_a_block),
        ("a pending capture", replace_with_anothers),
        ("a hit that ended by _exit", zero_a_block),
    ],
)
def test_damaged_launch_code_is_never_stored(fleet, left_by, damage):
    host = fleet.writer()
    other = None
    if damage is replace_with_anothers:
        host.write("k.cl", first(7))
        value_after(host, "build=k.cl", cached=False)
        other = Path(shutil.copy(next(host.driver_cache.rglob("*.so")), host.root))
        host.empty_driver_cache()

    host.write("k.cl", first(42))
    no_helper = {"flags": ["--no-wait"], "env": {"CLKILN_HELPER": shutil.which("true")}}
    if left_by == "a plain run":
        value_after(host, "build=k.cl", cached=False)
    elif left_by == "a pending capture":
        value_after(host, "build=k.cl", **no_helper)
    else:
        value_after(host, "size=4,2", "build=k.cl")
        value_after(host, "build=k.cl", "end", **no_helper)
    [library] = host.driver_cache.rglob("4-1-1*/*.so")
    damage(library, other)

    host.run(*STEPS, "build=k.cl", status=None)
    for machine in (host, fleet.reader()):
        machine.empty_driver_cache()
        machine.write("k.cl", first(42))
        machine.probe("launch=0", "null-options", "build=k.cl")
        assert list(machine.driver_cache.rglob("4-1-1*/*.so")), "the launch is left to compile"
        assert value_after(machine, "build=k.cl") == (42, 0)


@pytest.mark.drivers("pocl")
def test_bitcode_that_is_swapped_before_the_capture_is_not_stored(box):
    no_helper = {"flags": ["--no-wait"], "env": {"CLKILN_HELPER": shutil.which("true")}}
    box.write("k.cl", first(7))
    value_after(box, "build=k.cl", cached=False)
    other = next(box.driver_cache.rglob("program.bc")).read_bytes()
    box.empty_driver_cache()
    box.write("k.cl", first(42))
    value_after(box, "build=k.cl", **no_helper)
    next(box.driver_cache.rglob("program.bc")).write_bytes(other)
    box.clkiln("flush")
    box.empty_driver_cache()
    assert value_after(box, "build=k.cl") == (42, 0)
    assert value_after(box, "size=4,2", "build=k.cl") == (42, 0)


@pytest.mark.drivers("pocl")
def test_build_that_waits_for_its_capture_serves_the_next_from_the_drivers_cache(box):
    no_helper = {"flags": ["--no-wait"], "env": {"CLKILN_HELPER": shutil.which("true")}}
    box.probe(**no_helper)
    written = {path: path.stat().st_mtime_ns for path in box.driver_cache.rglob("*.[bs][co]")}
    assert box.probe(**no_helper).results == [42]
    assert {p: p.stat().st_mtime_ns for p in box.driver_cache.rglob("*.[bs][co]")} == written != {}


@pytest.mark.drivers("pocl", "intel")
def test_rounding_mode_at_the_drivers_start_and_at_the_build_is_in_the_key(fleet):
    host, reader = fleet.writer(), fleet.reader()
    for machine in (host, reader):
        machine.write("k.cl", first("as_ulong(sqrt(3.0)) & 0xff"))
    modes = [("upward", "upward"), ("upward", "nearest"), ("nearest", "upward"), ("nearest",) * 2]
    ways = [[f"round={start}", "start", f"round={build}", "build=k.cl"] for start, build in modes]
    plain = []
    for steps in ways:
        host.empty_driver_cache()
        plain.append(value_after(host, *steps, cached=False)[0])
    assert plain[0] != plain[-1]

    assert [value_after(host, *steps) for steps in ways] == [(value, 1) for value in plain]
    assert [value_after(reader, *steps) for steps in ways] == [(value, 0) for value in plain]


@pytest.mark.drivers("intel")
def test_recording_is_warmed_in_the_rounding_mode_that_it_was_made_in(box):
    box.write("k.cl", first("as_ulong(sqrt(3.0)) & 0xff"))
    value, _ = value_after(box, "round=upward", "build=k.cl", flags=["--record"])
    box.entries()[0].unlink()
    box.clkiln("warm")
    assert value_after(box, "round=upward", "build=k.cl") == (value, 0)


@pytest.mark.quick
def test_much_writing_beside_a_header_does_not_keep_a_program_from_being_stored(box):
    box.write("kernel.cl", kernel(before='#include "h.h"'))
    box.write("h.h", "int a;\n")
    logging = "for i in $(seq 20000); do echo >&3; echo >&4; done 3>a.log 4>b.log"
    meddled(box).probe(env={"MEDDLER_BEFORE": logging})
    assert box.probe().compiles == 0
