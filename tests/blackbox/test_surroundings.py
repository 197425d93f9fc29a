"""What lies around a build is in its key: other layers, and the driver's variables and files."""

import shutil
import sys
from pathlib import Path

import pytest
from harness import BUILD, LAYER, POSE_AS_POCL, PROBE, SUPPORT, drivers, kernel
from harness.fleet import Fleet, patient
from harness.locations import COUNTER

STEPS = [sys.executable, "-B", Path(__file__).parent / "apps/steps.py"]
MEDDLER = SUPPORT / "libmeddler.so"
ADDS_AN_OPTION = {"OPENCL_LAYERS": f"{COUNTER}:{MEDDLER}", "MEDDLER_OPTIONS": "-DVARIANT=1"}
FIRST = "kernel void first(global int* out) { out[get_global_id(0)] = 42; }\n"


@pytest.fixture
def fleet(box):
    return Fleet(box, patient(f"file://{box.root}/shared"))


@pytest.mark.drivers("pocl", "intel")
def test_builds_with_and_without_a_layer_below_each_get_their_own_code(fleet):
    for machine, compiles in [(fleet.writer(), 1), (fleet.reader(), 0)]:
        runs = [machine.probe(env=env) for env in (ADDS_AN_OPTION, {})]
        assert [(run.results, run.compiles) for run in runs] == [([43], compiles), ([42], compiles)]


@pytest.mark.drivers("intel")
def test_layer_is_in_the_key_of_the_library_and_of_warm(box):
    def job(env):
        run = box.run(SUPPORT / "library_job", "build=kernel.cl", cached=False, env=env)
        return run.stdout, run.compiles

    ways = [ADDS_AN_OPTION, {}] * 2
    assert [job(env) for env in ways] == [("43\n", 1), ("42\n", 1), ("43\n", 0), ("42\n", 0)]
    box.clkiln("warm", "--options=-DA", "kernel.cl", env=ADDS_AN_OPTION)
    runs = [box.probe("options=-DA", "build=kernel.cl", env=env) for env in ways[:2]]
    assert [(run.results, run.compiles) for run in runs] == [([43], 0), ([42], 1)]


@pytest.mark.drivers("pocl")
def test_layer_above_is_not_in_the_key_and_no_worker_passes_it_a_second_time(box):
    above = {"OPENCL_LAYERS": f"{COUNTER}:{LAYER}:{MEDDLER}", "MEDDLER_OPTIONS": "-DVARIANT=1"}
    above |= {"MEDDLER_BEFORE": "echo >>builds", "CLKILN_HELPER": box.command}
    box.probe("options=-DA", "build=kernel.cl", cached=False, env=above)
    box.clkiln("flush", env=above)
    box.empty_driver_cache()
    run = box.probe("options=-DA -DVARIANT=1", "build=kernel.cl")
    assert (run.results, run.compiles, (box.work / "builds").read_text()) == ([43], 0, "\n")


@pytest.mark.drivers("intel")
def test_library_caches_under_a_variable_only_if_it_was_set_before_the_driver_started(fleet):
    [library] = BUILD.glob("lib*/libclkiln.so")
    name, load = "CL_CONFIG_CPU_VECTORIZER_MODE", f"library={library}"
    host = fleet.writer()

    def compiles(machine, *steps, env=None):
        machine.write("k.cl", FIRST)
        run = machine.run(*STEPS, *steps, "build=k.cl", cached=False, env=env)
        machine.clkiln("flush")
        return run.compiles

    late = [[load, "start", f"set={name}=4"], ["start", f"set={name}=4", load]]
    late += [[load, "start", "round=upward"]]
    assert [compiles(host, *steps) for steps in late] == [1, 1, 1]
    assert compiles(host, "start", f"unset={name}", load, env={name: 4}) == 1
    assert (host.entries(), host.stats()["bypassed_by_reason"]) == ([], {"driver-environment": 4})

    assert compiles(host, load, env={name: 4}) == 1
    assert compiles(host, f"set={name}=4", load) == 0
    assert compiles(fleet.reader(), "start", load, env={name: 4}) == 0


@pytest.mark.drivers("pocl")
def test_edit_to_the_drivers_own_header_is_a_miss(box):
    [installed] = Path("/usr/lib").glob(f"*/{Path(drivers.library('pocl')).name}")
    prefix = box.root / "pocl"
    copy = prefix / installed.relative_to("/usr")
    copy.parent.mkdir(parents=True)
    shutil.copy(installed, copy)
    (copy.parent / "pocl").symlink_to(installed.parent / "pocl")
    shutil.copytree("/usr/share/pocl/include", prefix / "share/pocl/include")
    for library in Path("/usr/share/pocl").glob("*.bc"):
        (prefix / "share/pocl" / library.name).symlink_to(library)
    assert box.probe().compiles == 1
    (box.root / "vendors/driver.icd").write_text(f"{copy}\n")
    assert box.probe().compiles == 0

    with (prefix / "share/pocl/include/_kernel.h").open("a") as header:
        header.write("\n#define VARIANT 1\n")
    runs = [box.probe(), box.probe()]
    assert [(run.results, run.compiles) for run in runs] == [([43], 1), ([43], 0)]
    assert "driver file _kernel.h changed" in box.clkiln("explain", "--all").stdout

    box.write("later.cl", kernel("7 + VARIANT"))
    gate = box.gate()
    run = box.start(PROBE, "build=kernel.cl", f"gate={gate}", "build=later.cl")
    gate.wait()
    before = Path(header.name).read_text()
    Path(header.name).write_text(before.replace("VARIANT 1", "VARIANT 2"))
    gate.open()
    assert run.finish().results == [43, 9]
    Path(header.name).write_text(before)
    assert box.probe("build=later.cl").results == [8]


@pytest.mark.drivers("pocl")
def test_header_in_the_drivers_cache_folder_is_a_bypass(box):
    box.write("kernel.cl", kernel("VALUE", '#include "a.h"'))
    for value in (1, 2):
        box.write(box.driver_cache / "pocl/a.h", f"#define VALUE {value}\n")
        assert box.probe().results == [value]
    assert box.stats()["bypassed_by_reason"] == {"driver-environment": 2}


@pytest.mark.drivers("pocl")
def test_helpers_driver_leaves_the_applications_trace_alone(box):
    run = box.probe(env={"POCL_TRACING": "text"})
    [trace] = box.work.glob("pocl_trace*")
    assert (run.helper_compiles, "ndrange_kernel" in trace.read_text()) == (1, True)


@pytest.mark.quick
def test_layer_with_a_relative_path_is_found_after_the_application_has_moved(box):
    shutil.copy(MEDDLER, box.work)
    box.write("sub/kernel.cl", kernel())
    box.env.update(POSE_AS_POCL, OPENCL_LAYERS=f"{COUNTER}:./libmeddler.so")
    steps = ["programs=0", "build=kernel.cl", "programs=1", "chdir=sub", "build=kernel.cl"]
    assert [box.probe(*steps).compiles for _ in range(2)] == [1, 0]
