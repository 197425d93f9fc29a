"""The layer as a library that a loader takes, and what the random calls do not reach."""

import re
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from harness import LAYER, POSE_AS_OPENCL_1_2, PROBE, REPOSITORY, SUPPORT, kernel

APPS = Path(__file__).parent / "apps"
COUNTER = SUPPORT / "libcompile_counter.so"

PRELUDE = f"""
import ctypes, sys
sys.path.insert(0, {str(APPS)!r})
import observe, raw_opencl as cl, spirv
SOURCE = open("kernel.cl", "rb").read()

def build(program, options=None, devices=()):
    return cl.call("clBuildProgram", program, len(devices), cl.words(devices), options, None, None)

def result(program, device=None, name=b"answer"):
    kernel = cl.must(cl.create("clCreateKernel", program, name))
    value = cl.must(session.launch(kernel, device))[0]
    cl.call("clReleaseKernel", kernel)
    return value
"""


def script(code, session="session = cl.Session()"):
    return sys.executable, "-B", "-c", f"{PRELUDE}\n{session}\n{textwrap.dedent(code)}"


def check_three_ways(box, *command):
    """The output is the same in each state, and the warm run compiles nothing."""
    uncached, cold, warm = box.three_ways(*command)
    assert uncached.stdout == cold.stdout == warm.stdout
    assert (cold.compiles > 0, warm.compiles) == (True, 0)
    return warm.stdout


def test_layer_exports_only_its_entry_points():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", "-j", LAYER], text=True)
    assert sorted(symbols.split()) == [
        "clDeinitLayer",
        "clGetLayerInfo",
        "clInitLayer",
        "clInitLayerWithProperties",
    ]


@pytest.mark.parametrize(
    "library", [LAYER, LAYER.parent / "shim/libOpenCL.so.1"], ids=["layer", "shim"]
)
def test_layer_and_shim_need_only_libc_and_libm(library):
    dynamic = subprocess.check_output(["readelf", "-d", library], text=True)
    assert (
        {"libc.so.6"} <= set(re.findall(r"NEEDED.*\[(.*)\]", dynamic)) <= {"libc.so.6", "libm.so.6"}
    )


@pytest.mark.parametrize("entry", ["clInitLayer", "clInitLayerWithProperties"])
def test_layer_accepts_a_short_table_and_leaves_launches_alone(box, entry):
    code = f"""
        import ctypes
        layer = ctypes.CDLL({str(LAYER)!r})
        SIZE, BUILD, SET_ARGUMENT, LAUNCH = 80, 30, 38, 59
        target = (ctypes.c_size_t * SIZE)(*range(1, SIZE + 1))
        count, table = ctypes.c_uint(), ctypes.POINTER(ctypes.c_size_t)()
        assert layer.{entry}(SIZE, target, ctypes.byref(count), ctypes.byref(table), None) == 0
        assert count.value == SIZE
        print([table[i] == target[i] for i in (BUILD, SET_ARGUMENT, LAUNCH)], layer.clDeinitLayer())
    """
    run = box.run(sys.executable, "-c", textwrap.dedent(code), cached=False)
    assert run.stdout == "[False, True, True] 0\n"


def test_layer_touches_no_file_before_the_first_build(box):
    box.env["OPENCL_LAYERS"] = LAYER
    box.run(*script("session.program(SOURCE)"), cached=False)
    assert not box.cache.exists()
    box.probe(cached=False)
    assert box.cache.exists()


@pytest.mark.quick
def test_two_copies_of_the_layer_cache_once(box):
    box.env["OPENCL_LAYERS"] = f"{COUNTER}:{shutil.copy(LAYER, box.work)}"
    assert [box.probe().compiles, box.probe().compiles] == [1, 0]
    assert [box.stats()[name] for name in ("misses", "hits", "bypassed")] == [1, 1, 0]


@pytest.mark.quick
def test_child_of_a_process_that_used_opencl_is_cached(box):
    box.write("other.cl", kernel(7))
    steps = ["build=kernel.cl", "exec", PROBE, "build=other.cl"]
    assert [box.probe(*steps).compiles, box.probe(*steps).compiles] == [2, 0]


def test_application_that_reloads_its_loader_stays_cached(box):
    first = """
        import _ctypes, importlib
        cl.listed("clGetPlatformIDs")
        _ctypes.dlclose(cl.LOADER._handle)
        importlib.reload(cl)
        session = cl.Session()
    """
    box.env["OPENCL_LAYERS"] = ""
    for _ in range(2):
        box.run(*script("assert build(session.program(SOURCE)) == 0", textwrap.dedent(first)))
    assert [box.stats()[name] for name in ("misses", "hits")] == [1, 1]


@pytest.mark.drivers("pocl7", "rusticl", "oclgrind")
def test_smoke_on_other_drivers(box):
    box.write("kernel.cl", kernel(before="#warning look"))
    uncached, cold, warm = box.three_ways(PROBE, "options=-cl-kernel-arg-info", "build=kernel.cl")
    assert (cold.compiles, warm.compiles, warm.results) == (1, 0, [42])
    assert warm.reports[0]["log"] == cold.reports[0]["log"]
    assert ("look" in warm.reports[0]["log"]) == ("look" in uncached.reports[0]["log"])
    for key in ("source", "options", "build_status"):
        assert warm.reports[0][key] == uncached.reports[0][key]
    assert (
        warm.reports[0]["kernels"][0]["arguments"] == uncached.reports[0]["kernels"][0]["arguments"]
    )


@pytest.mark.quick
def test_opencl_1_2_driver_builds_compiles_and_links_from_the_cache(box):
    box.env.update(POSE_AS_OPENCL_1_2)
    box.write("part.cl", "int part(void) { return 1; }")
    check_three_ways(box, PROBE, "build=kernel.cl", "link=kernel.cl,part.cl")


@pytest.mark.quick
def test_devices_that_hit_and_devices_that_miss_share_a_program(box):
    box.env["FAKECL_DEVICES"] = "A,B,C"
    box.probe("devices=1", "build=kernel.cl")
    mixed = box.probe("devices=all", "build=kernel.cl")
    assert mixed.reports == box.probe("devices=all", "build=kernel.cl", cached=False).reports
    assert sum(call.devices for call in mixed.calls if call.name == "build") == 2


def test_builds_for_one_device_after_another_each_keep_their_own_header(box):
    box.env["FAKECL_DEVICES"] = "A,B"
    box.write("kernel.cl", kernel(before='#include "tuning.h"'))
    code = """
        program = session.program(SOURCE)
        for number, device in enumerate(session.devices):
            with open("tuning.h", "w") as header:
                header.write(f"int tuning = {number};")
            build(program, b"-DDEVICE=%d" % number, [device])
        print([result(program, device) for device in session.devices])
        print(observe.program(session, program))
    """
    check_three_ways(box, *script(code))


@pytest.mark.drivers("intel")
def test_specialization_constants_are_part_of_the_key(box):
    code = """
        for value in (None, 1, 2):
            il = spirv.module()
            program = cl.must(cl.create("clCreateProgramWithIL", session.context, il, len(il)))
            if value:
                pointer = ctypes.byref(ctypes.c_uint32(value))
                name = "clSetProgramSpecializationConstant"
                cl.call(name, program, spirv.CONSTANT_ID, 4, pointer)
            build(program)
            print(result(program, name=b"first"))
    """
    assert check_three_ways(box, *script(code)).split() == ["11", "1", "2"]


@pytest.mark.drivers("intel")
def test_each_program_has_its_own_variables_also_by_extension(box):
    box.write("kernel.cl", "global int n = 10;" + kernel("get_global_id(0) ? 0 : ++n"))
    code = """
        one, other = session.program(SOURCE), session.program(SOURCE)
        for program in (one, other):
            build(program, b"-cl-std=CL2.0")
        print(result(one), result(one), result(other))
        locate = cl.extension(session.platform, b"clGetDeviceGlobalVariablePointerINTEL")
        address = ctypes.POINTER(ctypes.c_int)()
        assert cl.call(locate, session.devices[0], one, b"n", None, ctypes.byref(address)) == 0
        print(address[0])
    """
    assert check_three_ways(box, *script(code)).split() == ["11", "12", "11", "12"]


@pytest.mark.drivers("pocl", "intel")
def test_new_link_of_cached_objects_has_argument_info_and_is_stored(box):
    box.write("part.cl", "kernel void part(global uint* word) { *word = 1; }")
    box.probe("link=kernel.cl")
    box.probe("link=part.cl")
    expected = box.probe("link=kernel.cl,part.cl", cached=False).reports[0]["kernels"]
    assert {found["arguments"][0]["name"] for found in expected} == {"out", "word"}
    cold, warm = box.probe("link=kernel.cl,part.cl"), box.probe("link=kernel.cl,part.cl")
    assert cold.reports[0]["kernels"] == warm.reports[0]["kernels"] == expected
    assert warm.compiles == 0


@pytest.mark.drivers("pocl")
def test_kernel_keeps_its_released_program_and_nothing_outlives_them(box):
    code = """
        def context_references():
            query = cl.CONTEXT_REFERENCE_COUNT
            return observe.references("clGetContextInfo", session.context, query)

        before = context_references()
        program = session.program(SOURCE)
        build(program)
        kernel = cl.must(cl.create("clCreateKernel", program, b"answer"))
        cl.call("clReleaseProgram", program)
        (owner,) = cl.unpack_words(cl.must(cl.query("clGetKernelInfo", kernel, cl.KERNEL_PROGRAM)))
        cl.call("clRetainProgram", owner)
        cl.call("clReleaseKernel", kernel)
        print(owner == program, observe.program(session, owner))
        cl.call("clReleaseProgram", owner)
        print(context_references() - before)
    """
    assert check_three_ways(box, *script(code)).endswith("\n0\n")


def test_release_callback_comes_when_the_last_kernel_goes(box):
    code = """
        program = session.program(SOURCE)
        released = cl.NOTIFY(lambda handle, _: print("released", handle == program))
        build(program)
        print(cl.call("clSetProgramReleaseCallback", program, released, None))
        kernel = cl.must(cl.create("clCreateKernel", program, b"answer"))
        print("program", cl.call("clReleaseProgram", program))
        print("kernel", cl.call("clReleaseKernel", kernel))
    """
    assert "program 0\nreleased True\nkernel 0" in check_three_ways(box, *script(code))


@pytest.mark.drivers("intel")
def test_build_that_links_an_old_object_is_not_stored_as_a_fresh_build(box):
    code = """
        program = session.program(SOURCE)
        cl.call("clCompileProgram", program, 0, None, b"-DVARIANT=1", 0, None, None, None, None)
        build(program, b"-DVARIANT=2")
        fresh = session.program(SOURCE)
        build(fresh, b"-DVARIANT=2")
        print(result(program), result(fresh))
    """
    uncached, cold, warm = box.three_ways(*script(code))
    assert uncached.stdout == cold.stdout == warm.stdout
    assert warm.stdout.endswith(" 44\n")


@pytest.mark.drivers("pocl", "intel")
def test_result_of_a_link_may_be_built_where_the_driver_allows_it(box):
    code = """
        part = session.program(SOURCE)
        cl.call("clCompileProgram", part, 0, None, None, 0, None, None, None, None)
        # Intel's driver crashes on a kernel of a library that it has built.
        for options in [None, b"-create-library"] if sys.argv[1] == "pocl" else [None]:
            arguments = session.context, 0, None, options, 1, cl.words([part]), None, None
            linked = cl.must(cl.create("clLinkProgram", *arguments))
            print(build(linked, b"-DAGAIN"), observe.program(session, linked))
            if sys.argv[1] != "pocl":  # PoCL crashes at this launch, with no cache too.
                print(result(linked))
    """
    uncached, cold, warm = box.three_ways(*script(code), box.driver)
    assert uncached.stdout == cold.stdout == warm.stdout
    assert warm.stdout.startswith("0 ")


def test_bypass_page_lists_every_reason():
    reasons = re.findall(
        r'Reason::k\w+,\s*"([\w-]+)"', (REPOSITORY / "src/core/key/bypass.cpp").read_text()
    )
    page = (REPOSITORY / "docs/bypasses.md").read_text()
    assert sorted(re.findall(r"^\| `([\w-]+)` \|", page, re.MULTILINE)) == sorted(reasons) != []


def test_callback_may_use_and_release_the_program(box):
    code = """
        def done(program, data):
            print(data, result(program), cl.call("clReleaseProgram", program))

        program = session.program(SOURCE)
        print(cl.call("clBuildProgram", program, 0, None, None, cl.NOTIFY(done), 5))
    """
    check_three_ways(box, *script(code))


def test_binary_of_a_hit_is_one_that_the_driver_loads(box):
    code = """
        program = session.program(SOURCE)
        build(program)
        (binary,) = cl.must(observe.binaries(program))
        sizes, devices = cl.words([len(binary)]), cl.words(session.devices)
        arguments = session.context, 1, devices, sizes, cl.strings([binary]), None
        loaded = cl.must(cl.create("clCreateProgramWithBinary", *arguments))
        print(build(loaded), result(loaded))
    """
    check_three_ways(box, *script(code))


def test_build_leaves_errno_alone(box):
    code = """
        program = session.program(SOURCE)
        function = ctypes.CDLL("libOpenCL.so.1", use_errno=True).clBuildProgram
        ctypes.set_errno(1234)
        print(function(ctypes.c_void_p(program), 0, None, None, None, None), ctypes.get_errno())
    """
    assert [box.run(*script(code)).stdout for _ in range(2)] == ["0 1234\n"] * 2
