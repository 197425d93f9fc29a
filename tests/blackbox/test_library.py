"""The examples on real drivers, and the library beside the layer. tests/api has the rest."""

import os
import shutil
import sys

import pytest
from apps import spirv
from harness import BUILD, POSE_AS_NVIDIA, POSE_AS_POCL, REPOSITORY, SUPPORT, drivers, kernel
from harness.faults import in_container
from harness.fleet import Fleet

EXAMPLES = BUILD / "examples"
JOB = SUPPORT / "library_job"
LIBRARY = BUILD / "lib/libclkiln.so"
ONE_CALL_SOURCE = "kernel void answer(global int* out) { *out = 6 * SEVEN; }"


def run_alone(box, example, *arguments, **how):
    """Runs an example with no layer of clkiln's, and then waits for its captures."""
    run = box.run(EXAMPLES / example, *arguments, cached=False, **how)
    box.clkiln("flush", **how)
    return run


@pytest.mark.drivers("pocl", "intel", "nvidia")
@pytest.mark.parametrize(
    ("example", "checks", "failing_builds"),
    [("tuned_routines", 3, 0), ("generated_kernels", 3, 0), ("expressions", 2, 1)],
)
def test_example_computes_its_results_cold_and_warm(box, example, checks, failing_builds):
    cold = run_alone(box, example)
    box.empty_driver_cache()
    warm = run_alone(box, example)
    assert [run.stdout.count("ok: ") for run in (cold, warm)] == [checks, checks]
    assert (cold.compiles or cold.helper_compiles, warm.compiles) == (2, failing_builds)
    assert warm.helper_compiles == 0


@pytest.mark.drivers("pocl")
def test_workers_of_a_fill_store_entries_that_gain_the_applications_launches(box):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("one core has no workers")
    run = box.run(EXAMPLES / "tuned_routines", cached=False)
    assert (run.compiles, run.helper_compiles, len(box.entries())) == (0, 2, 2)
    assert list(box.cache.glob("v1/??/*.supplement"))


@pytest.mark.drivers("pocl")
def test_many_devices_example_runs_on_two_different_devices(box):
    box.env["POCL_DEVICES"] = "basic pthread"
    cold = run_alone(box, "many_devices")
    box.empty_driver_cache()
    warm = run_alone(box, "many_devices")
    assert [line.split("-")[0] for line in cold.stdout.splitlines()] == ["basic", "pthread"]
    assert warm.stdout == cold.stdout
    assert (cold.compiles, warm.compiles) == (1, 0)


@pytest.mark.wide
@pytest.mark.drivers("pocl")
def test_one_call_builds_for_two_platforms(box):
    (box.root / "vendors/second.icd").write_text("libRusticlOpenCL.so.1\n")
    run = run_alone(box, "many_devices", env={"RUSTICL_ENABLE": "llvmpipe"})
    assert sorted(line[:7] for line in run.stdout.splitlines()) == ["llvmpip", "pthread"]


@pytest.mark.drivers("fake", "pocl", "intel", "nvidia")
def test_result_gives_each_devices_binary_as_a_compile_does(box):
    box.env.update(POSE_AS_NVIDIA, FAKECL_DEVICES="big:gpu,small:gpu", POCL_DEVICES="basic pthread")

    def binaries(name):
        box.empty_driver_cache()
        run = run_alone(box, SUPPORT / "save_binaries", name)
        return run.compiles, [path.read_bytes() for path in sorted(box.work.glob(f"{name}?"))]

    (cold_compiles, cold), (warm_compiles, warm) = binaries("cold"), binaries("warm")
    assert (cold_compiles, warm_compiles) == (1, 0)
    assert len(set(warm)) == (2 if box.driver in {"fake", "pocl"} else 1)
    assert all(b"answer" in binary for binary in cold + warm)
    if box.driver in {"fake", "nvidia"}:
        assert box.clkiln("show", "--json", box.entries()[0].stem).json()["machine_code_bytes"] > 0
        assert warm == cold


@pytest.mark.drivers("intel")
def test_c_application_leaves_the_driver_its_own_cxx_runtime(box):
    assert "libstdc++" not in box.run("ldd", EXAMPLES / "one_call", cached=False).stdout
    assert run_alone(box, "one_call").stdout == "42\n"


@pytest.mark.drivers("pocl", "intel", "nvidia")
@pytest.mark.parametrize("first", ["library", "layer"])
def test_library_and_layer_hit_each_others_entries(box, first):
    assert ONE_CALL_SOURCE in (REPOSITORY / "examples/one_call.c").read_text()
    box.write("same.cl", ONE_CALL_SOURCE)
    doors = {
        "library": lambda: run_alone(box, "one_call"),
        "layer": lambda: box.probe("options=-DSEVEN=7", "build=same.cl"),
    }
    cold = doors.pop(first)()
    box.empty_driver_cache()
    warm = doors.popitem()[1]()
    assert (cold.compiles, warm.compiles, warm.loads) == (1, 0, 1)


@pytest.mark.drivers("pocl")
def test_library_under_the_layer_stores_and_counts_a_build_once(box):
    runs = [box.run(EXAMPLES / "one_call") for _ in range(2)]
    assert [(run.stdout, run.compiles) for run in runs] == [("42\n", 1), ("42\n", 0)]
    counters = [box.stats()[name] for name in ("misses", "hits", "bypassed", "entries")]
    assert counters == [1, 1, 0, 1]


def short_job(box, *steps, **how):
    """On an empty driver cache, in a container whose end kills the helper."""
    box.empty_driver_cache()
    return box.run(*in_container(), JOB, *steps, cached=False, **how)


@pytest.mark.drivers("pocl", "pocl7")
def test_short_job_keeps_its_program_and_its_launch_with_no_helper(box):
    # The size of the local array is among what a binary says of its bitcode.
    body = "local uint some[9]; some[8] = 40; barrier(CLK_LOCAL_MEM_FENCE); *out = some[8] + 2;"
    box.write("kernel.cl", f"kernel void answer(global uint* out) {{ {body} }}")
    box.env["CLKILN_HELPER"] = "/nowhere"
    first = short_job(box, "build=kernel.cl", "build=kernel.cl")
    assert (first.stdout, first.compiles) == ("42\n42\n", 1)
    [launch] = box.driver_cache.rglob("*.so")  # No placeholder is left, and no generic code made.
    assert (len(list(box.driver_cache.rglob("program.bc"))), launch.parent.name[:5]) == (1, "1-1-1")

    second = short_job(box, "build=kernel.cl", env={"POCL_DEBUG": "all"})
    assert (second.stdout, second.compiles, second.exports) == ("42\n", 0, 0)
    assert "Using a cached WG function" in second.stderr
    assert "Built a " not in second.stderr


@pytest.mark.drivers("pocl7")
def test_capture_with_no_helper_leaves_the_programs_variables_their_values(box):
    box.write("kernel.cl", kernel("number", "global uint number = 42;"))
    box.env["CLKILN_HELPER"] = "/nowhere"
    cold, warm = (short_job(box, "build=kernel.cl") for _ in range(2))
    assert (cold.stdout, warm.stdout, warm.compiles) == ("42\n", "42\n", 0)


def test_short_job_waits_at_exit_for_a_capture_that_only_the_helper_can_make(box):
    box.env.update(POSE_AS_POCL)
    assert [short_job(box, "build=kernel.cl").compiles for _ in range(2)] == [1, 0]


def test_a_long_wait_at_exit_says_so_once(box):
    box.env.update(POSE_AS_POCL, FAKECL_ON_EXPORT=3500)
    assert len(short_job(box, "build=kernel.cl").wait_notices) == 1


def test_flush_uploads_before_a_short_job_ends(box):
    (box.root / "shared").mkdir()
    fleet = Fleet(box, f"file://{box.root}/shared")
    assert short_job(fleet.writer(), "build=kernel.cl", "flush").compiles == 1
    assert short_job(fleet.reader(), "build=kernel.cl", "flush").compiles == 0


def test_flush_says_why_nothing_was_uploaded(box):
    fleet = Fleet(box, f"file://{box.write('a-file', '')}/shared")
    assert "a-file" in short_job(fleet.writer(), "build=kernel.cl", "flush", status=1).stderr
    alone = fleet.writer(CLKILN_HELPER="/nowhere")
    assert "was not found" in short_job(alone, "build=kernel.cl", "flush", status=1).stderr


@pytest.mark.parametrize(("folder", "is_found"), [(BUILD / "bin", True), (".", False)])
def test_helper_is_found_in_an_absolute_folder_of_path(box, folder, is_found):
    moved = box.root / "moved/lib"
    moved.mkdir(parents=True)
    shutil.copy(LIBRARY, moved / "libclkiln.so.0")
    (box.work / "clkiln").symlink_to(box.command)
    box.env.update(POSE_AS_POCL, LD_LIBRARY_PATH=moved, PATH=folder)
    run = box.run(JOB, "build=kernel.cl", "flush", cached=False)
    assert (run.exports, len(box.entries())) == (0 if is_found else 1, 1)


@pytest.mark.drivers("pocl", "intel")
@pytest.mark.parametrize("step", ["leave", "abandon"])
def test_process_exits_cleanly_while_a_cache_is_building(box, step):
    run = box.run(JOB, f"{step}=kernel.cl", cached=False)
    assert (run.stderr, run.compiles, len(box.entries())) == ("", 2, 2)


@pytest.mark.drivers("pocl", "intel")
def test_exit_from_a_callback_waits_for_the_other_builds(box):
    run = box.run(JOB, "quit=kernel.cl", cached=False)
    assert (run.stderr, run.compiles, len(box.entries())) == ("", 3, 3)


def test_exit_from_inside_a_build_does_not_wait_for_the_others(box):
    box.write("stuck.cl", kernel(before="#pragma FAKECL_ON_COMPILE=hang"))
    box.write("fatal.cl", kernel(before="#pragma FAKECL_ON_COMPILE=exit"))
    run = box.run(JOB, "leave=stuck.cl", "build=fatal.cl", cached=False)
    assert (run.stdout, run.stderr) == ("", "")


@pytest.mark.drivers("pocl", "intel")
def test_link_hits_with_its_argument_info_whatever_its_objects_have_lost(box):
    box.write("main.cl", kernel("part()", "uint part(void);"))
    for value in (1, 2):
        box.write(f"{value}.cl", f"uint part(void) {{ return {value}; }}")
    links = ["link=main.cl,1.cl", "link=main.cl,2.cl"]
    cold = [short_job(box, link).stdout for link in links]
    warm = short_job(box, *links)
    assert (cold, warm.stdout, warm.compiles) == (["1\nout\n", "2\nout\n"], "".join(cold), 0)


@pytest.mark.drivers("intel")
def test_il_is_found_by_its_constants(box):
    box.write("first.spv", spirv.module())
    runs = [box.run(JOB, "il=first.spv,5", "il=first.spv,6", cached=False) for _ in range(2)]
    assert [(run.stdout, run.compiles) for run in runs] == [("5\n6\n", 2), ("5\n6\n", 0)]


def build_with_own_opencl(box, opencl, scope):
    script = REPOSITORY / "tests/blackbox/apps/own_opencl.py"
    return box.run(sys.executable, script, LIBRARY, opencl, scope, cached=False)


@pytest.mark.drivers("fake", "intel")
@pytest.mark.parametrize("scope", ["global", "local"])
def test_driver_is_used_with_no_loader(box, scope):
    runs = [build_with_own_opencl(box, drivers.library(box.driver), scope) for _ in range(2)]
    assert [run.stdout for run in runs] == ["compiled 0\n", "loaded 0\n"]


@pytest.mark.drivers("oclgrind")
def test_driver_that_is_no_icd_is_used(box):
    direct = drivers.library("oclgrind").replace("-icd", "")
    runs = [build_with_own_opencl(box, direct, "local") for _ in range(2)]
    assert [run.stdout for run in runs] == ["compiled 0\n", "loaded 0\n"]


def test_loader_that_the_application_opened_is_used_with_its_layers(box):
    runs = [build_with_own_opencl(box, "libOpenCL.so.1", "local") for _ in range(2)]
    assert [(run.compiles, run.loads) for run in runs] == [(1, 0), (0, 1)]


def test_header_is_c89_and_has_the_commands_version(box):
    version = box.clkiln("--version").stdout.split()[1]
    assert box.run(JOB, "version", cached=False).stdout == f"{version}\n"
    header = REPOSITORY / "include/clkiln/clkiln.h"
    for language in (["-xc", "-std=c89"], ["-xc++", "-std=c++11"]):
        box.run("cc", *language, "-pedantic-errors", "-fsyntax-only", header, cached=False)
