"""On AMD's real runtime, with no GPU, a hit answers as a compile does."""

import sys
from pathlib import Path

import pytest
from harness import POSE_AS_AMD, SUPPORT, kernel

pytestmark = pytest.mark.wide

APPS = Path(__file__).parent / "apps"
UNIFORM = "-cl-std=CL2.0 -cl-uniform-work-group-size"
BUILD_FAILURE, INVALID_VALUE, INVALID_OPERATION, INVALID_COMPILER_OPTIONS = -11, -30, -59, -66


@pytest.fixture
def driver():
    return "amd"


def app(name, *arguments):
    return [sys.executable, "-B", APPS / name, *arguments]


def bypass_reasons(box):
    return {reason for reason, count in box.stats()["bypassed_by_reason"].items() if count}


def calls_on_one_program(box, *steps):
    """What they show on two devices, which is the same in all three states, and the warm run."""
    box.env["OFFLINE_DEVICES"] = "gfx1030,gfx1100"
    uncached, cold, warm = box.three_ways(*app("one_program.py", "kernel.cl", *steps))
    assert cold.reports == uncached.reports
    assert warm.reports == uncached.reports
    return warm.reports, warm


def test_compile_and_link_hit(box):
    uncached, cold, warm = box.three_ways(SUPPORT / "probe", "options=-DV=1", "link=kernel.cl")
    assert [run.compiles for run in (uncached, cold, warm)] == [2, 2, 0]
    assert uncached.reports == cold.reports == warm.reports
    assert warm.reports[0]["kernels"][0]["name"] == "answer"


def test_log_and_options_are_the_compiles_and_not_the_loads(box):
    box.write("kernel.cl", kernel(before="#warning mind the gap"))
    runs = box.three_ways(*app("one_program.py", "kernel.cl", "build::-DX -I."))
    assert runs[0].reports == runs[1].reports == runs[2].reports
    assert "mind the gap" in runs[2].reports[0]["0 log"]
    assert runs[2].compiles == 0


def test_librarys_compiles_and_links_hit(box):
    box.write("other.cl", "int other(void) { return 1; }")
    job = [SUPPORT / "library_job", "link=kernel.cl,other.cl"]
    cold, warm = (box.run(*job, cached=False) for _ in range(2))
    assert [run.compiles + run.helper_compiles for run in (cold, warm)] == [3, 0]
    assert warm.stdout == cold.stdout


def test_program_has_only_the_devices_of_its_last_build(box):
    seen, warm = calls_on_one_program(box, "build:1", "build::-DX", "build:0:-DY")
    assert [sorted(step["devices"]) for step in seen] == [[1], [0, 1], [0]]
    assert [step["one size"] for step in seen] == [0, INVALID_VALUE, 0]
    assert warm.compiles == 0


@pytest.mark.parametrize(
    ("steps", "codes"),
    [
        ("build compile", [0, 0]),
        ("compile:1 compile:0:-DX build", [0, 0, 0]),
        ("compile:0 build:1", [0, 0]),
        ("retain compile release compile", [0, INVALID_OPERATION, 0, 0]),
        ("build kernel compile", [0, 0, INVALID_OPERATION]),
        ("build kernel kernel build:0:-DX kernel", [0] * 5),
        ("build build::-no-such-option build", [0, INVALID_COMPILER_OPTIONS, 0]),
        ("build build::-DVARIANT=oops build:0", [0, BUILD_FAILURE, 0]),
    ],
)
def test_later_calls_on_a_hit_end_as_on_a_compiled_program(box, steps, codes):
    # So that the first call could hit, even where the driver refuses it.
    box.run(
        *app("one_program.py", "kernel.cl", "compile"), env={"OFFLINE_DEVICES": "gfx1030,gfx1100"}
    )
    seen, _ = calls_on_one_program(box, *steps.split())
    assert [step["code"] for step in seen] == codes


def test_bad_build_options_setting_does_not_fail_a_compile(box):
    run = box.probe("link=kernel.cl", env={"CLKILN_BUILD_OPTIONS": "-DVARIANT=oops"})
    assert run.reports[0]["status"] == 0


def place_of_uniform_flag(box):
    """In the runtime's record of a kernel: the one byte that follows the option."""
    cases = ["build:-cl-std=CL2.0", f"build:{UNIFORM}"] * 2
    records = box.run(*app("inside_amd.py", "kernels", *cases), cached=False).reports
    columns = list(zip(*records, strict=True))
    assert columns.count((0, 1, 0, 1)) == 1
    return columns.index((0, 1, 0, 1))


@pytest.mark.parametrize(
    ("variables", "cases"),
    [
        (
            {},
            {
                "build:": 1,
                "build:-cl-std=CL1.1": 1,
                "build:-cl-std=CL2.0 -cl-std=CL1.2": 1,
                "build:-cl-std=CL2.0": 0,
                f"build:{UNIFORM}": 1,
                f"link:{UNIFORM}:-cl-std=CL2.0": 1,
                f"library:{UNIFORM}": 1,
                "link:-cl-std=CL2.0": 0,
                # The releases differ in these.
                f"link:-cl-std=CL2.0:{UNIFORM}": None,
                "link:": None,
            },
        ),
        ({"AMD_OCL_BUILD_OPTIONS_APPEND": "-cl-std=CL1.2"}, {"build:-cl-std=CL2.0": 1}),
        ({"AMD_OCL_BUILD_OPTIONS": "-cl-std=CL2.0"}, {"build:": 0}),
    ],
    ids=["options", "older-by-variable", "newer-by-variable"],
)
def test_hit_has_a_compiles_flag_for_uniform_work_groups(box, variables, cases):
    place = place_of_uniform_flag(box)
    runs = box.three_ways(*app("inside_amd.py", "kernels", *cases), env=variables)
    uncached, cold, warm = (
        dict(zip(cases, [record[place] for record in run.reports], strict=True)) for run in runs
    )
    assert uncached == {
        case: uncached[case] if flag is None else flag for case, flag in cases.items()
    }
    assert cold == warm == uncached
    assert runs[-1].compiles == 0


@pytest.mark.parametrize(("options", "compiles"), [("", 1), ("-cl-std=CL2.0", 0)])
@pytest.mark.drivers("fake")
def test_compiler_whose_loads_cannot_get_that_flag_is_bypassed_only_where_it_is_set(
    box, options, compiles
):
    box.env.update(POSE_AS_AMD, FAKECL_DRIVER_VERSION="3584.0 (PAL,HSAIL)")
    runs = [box.probe(f"options={options}", "build=kernel.cl") for _ in range(2)]
    assert [run.compiles for run in runs] == [1, compiles]
    assert bypass_reasons(box) == ({"unsupported-call"} if compiles else set())


@pytest.mark.parametrize("options", ["-cl-denorms-are-zero -cl-fast-relaxed-math", "-O0", "-DX"])
def test_link_of_an_object_that_hit_has_the_code_of_that_objects_options(box, options):
    box.write(
        "a.cl", "kernel void answer(global float* out) { *out = pow(*out, out[1]) / out[2]; }"
    )
    box.write("b.cl", "int other(void) { return 1; }")
    link = [f"options={options}", "save-binary=linked", "link=a.cl,b.cl"]
    uncached = box.probe(*link, cached=False)
    compiled = (box.work / "linked").read_bytes()
    box.probe(f"options={options}", "link=a.cl")
    box.empty_driver_cache()
    run = box.probe(*link)
    assert run.loads == 1
    assert run.reports == uncached.reports
    assert (box.work / "linked").read_bytes() == compiled


@pytest.mark.parametrize("variable", ["CPATH", "C_INCLUDE_PATH"])
def test_header_that_only_a_variable_leads_to_is_a_bypass_and_others_hit(box, variable):
    box.env[variable] = f"{box.work}/host:{box.work}/own"
    box.write("own/h.h", "")
    box.write("own.cl", kernel(before="#include <h.h>"))
    runs = [box.probe("options=-I own", "build=own.cl") for _ in range(2)]
    assert [run.compiles for run in runs] == [1, 0]

    box.write("kernel.cl", "#include <name.h>\nkernel void NAME(global int* out) {}")
    for name in ["old", "new"]:
        box.write("host/name.h", f"#define NAME {name}_name\n")
        assert box.probe().reports[0]["kernels"][0]["name"] == f"{name}_name"
    assert bypass_reasons(box) == {"driver-environment"}


@pytest.mark.drivers("fake")
def test_built_in_functions_that_a_variable_names_are_in_the_key(box):
    box.env.update(POSE_AS_AMD, HIP_DEVICE_LIB_PATH=box.work)
    for content in ["old", "new"]:
        box.write("ocml.bc", content)
        assert [box.probe().compiles, box.probe().compiles] == [1, 0]
