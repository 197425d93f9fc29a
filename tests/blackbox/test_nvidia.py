"""What only an NVIDIA GPU can show. With several cores, run it with --numprocesses."""

import re
from pathlib import Path

import pytest
from harness import BUILD, POSE_AS_NVIDIA, SUPPORT, Missing, require_program

pytestmark = pytest.mark.drivers("nvidia")

FEATURES = SUPPORT / "features"
CLBLAST = BUILD / "bench/bench-clblast"


def driver_compiled(box):
    """Whether the driver's cache holds any program but the one that each context starts with.

    The driver writes there after a compile from source and after one from PTX, so this holds with
    any loader.
    """
    files = [path.read_bytes() for path in box.driver_cache.rglob("*/*/*/*")]
    return any(b"imageWritei1D" not in content for content in files)


def assert_hits_with_machine_code(box, *command, shown=lambda run: run.stdout):
    plain = box.run(*command, cached=False)
    assert driver_compiled(box)
    box.empty_driver_cache()
    cold = box.run(*command)
    box.empty_driver_cache()
    warm = box.run(*command)
    assert shown(plain) == shown(cold) == shown(warm)
    assert warm.compiles == 0
    assert not driver_compiled(box)
    assert box.stats()["errors"] == 0
    return plain


def clblast_result(run):
    return re.findall(r"@result .+", run.stdout)[0]


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-cl-opt-disable",
        "-cl-nv-maxrregcount=24",
        "-cl-nv-opt-level=1",
        "-cl-fast-relaxed-math -cl-denorms-are-zero",
        "-cl-std=CL3.0 -cl-kernel-arg-info -nv-line-info",
    ],
)
def test_images_printf_atomics_and_all_kinds_of_memory_give_the_same_bits(box, options):
    plain = assert_hits_with_machine_code(box, FEATURES, options)
    assert plain.compiles == 1
    assert "text 5 0.291" in plain.stdout


@pytest.mark.parametrize("options", ["", "-cl-opt-disable", "-cl-nv-maxrregcount=24"])
def test_the_machine_code_is_the_drivers_own_byte_for_byte(box, options):
    box.run(FEATURES, options, cached=False)
    drivers_own = [path.read_bytes() for path in box.driver_cache.rglob("*/*/*/*")]
    box.empty_driver_cache()
    box.run(FEATURES, options)
    loaded = box.work / "loaded"
    spy = {"OPENCL_LAYERS": BUILD / "bench/libbench-stopwatch.so", "BENCH_SAVE_BINARY": loaded}
    box.run(FEATURES, options, env=spy)
    assert loaded.read_bytes().startswith(b"\x7fELF")
    assert any(content.endswith(loaded.read_bytes()) for content in drivers_own)


def test_clblast_prints_the_same_and_compiles_nothing_when_warm(box):
    plain = assert_hits_with_machine_code(box, CLBLAST, shown=clblast_result)
    assert plain.compiles == 3


@pytest.mark.parametrize(
    "routine", ["xaxpy", "xdot", "xamax", "xgemv", "xger", "xomatcopy", "xgemm"]
)
def test_clblasts_own_tests_end_the_same(box, routine):
    program = require_program(f"clblast_test_{routine}")
    plain = assert_hits_with_machine_code(box, program)
    assert "test(s) passed" in plain.stdout


def test_a_linked_program_gives_the_same(box):
    box.write("other.cl", "int unused(void) { return 1; }\n")
    assert_hits_with_machine_code(box, SUPPORT / "probe", "link=kernel.cl,other.cl")


def test_an_application_that_asks_for_the_binary_gets_ptx(box):
    box.probe("save-binary=plain", "build=kernel.cl", cached=False)
    assert_hits_with_machine_code(box.another_machine(), SUPPORT / "probe", "build=kernel.cl")
    box.probe()
    box.probe("save-binary=warm", "build=kernel.cl")
    assert b".entry answer" in (box.work / "warm").read_bytes()
    assert (box.work / "warm").read_bytes() == (box.work / "plain").read_bytes()


def test_a_hit_in_the_library_loads_machine_code(box):
    example = BUILD / "examples/one_call"
    box.run(example, cached=False)
    box.clkiln("flush")
    assert driver_compiled(box)
    box.empty_driver_cache()
    assert box.run(example, cached=False).stdout == "42\n"
    assert not driver_compiled(box)


@pytest.mark.drivers("fake", "nvidia")
def test_a_program_without_kernels_builds(box):
    """The driver crashes if it is asked for the names of no kernels."""
    box.env.update(POSE_AS_NVIDIA)
    box.write("empty.cl", "int unused(void) { return 1; }\n")
    command = (BUILD / "bench/bench-build", "source", "empty.cl", "")
    assert [run.compiles for run in box.three_ways(*command)] == [1, 1, 0]


def test_machine_code_is_made_with_the_drivers_cache_turned_off(box):
    box.probe(env={"CUDA_CACHE_DISABLE": "1"})
    assert box.probe().compiles == 0
    assert not driver_compiled(box)


def test_with_machine_code_off_a_hit_loads_ptx(box):
    _, cold, warm = box.three_ways(FEATURES, env={"CLKILN_MACHINE_CODE": "off"})
    assert (warm.compiles, warm.stdout) == (0, cold.stdout)
    assert driver_compiled(box)


def test_run_hits_with_the_cuda_toolkits_loader_and_no_setting(box):
    loaders = list(Path("/usr/local/cuda").glob("targets/*/lib/libOpenCL.so.1"))
    if not loaders:
        raise Missing("the CUDA toolkit is not installed")
    box.env["LD_LIBRARY_PATH"] = loaders[0].parent
    box.env["OCL_ICD_VENDORS"] = f"{box.env['OCL_ICD_VENDORS']}/"  # This loader adds no slash.
    del box.env["OPENCL_LAYERS"]
    assert_hits_with_machine_code(box, CLBLAST, shown=clblast_result)
    assert box.stats()["hits"] == 3
