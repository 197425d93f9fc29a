"""What a driver reads, remembers or forgets never makes a hit differ from a compile."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import (
    POSE_AS_AMD,
    POSE_AS_INTEL_GPU,
    POSE_AS_POCL,
    PROBE,
    SUPPORT,
    drivers,
    require_program,
)
from harness.faults import in_namespaces

APPS = Path(__file__).parent / "apps"
SOURCE = "#ifndef V\n#define V 1\n#endif\nkernel void first(global int* out) { *out = V; }\n"


def steps(box, *words, source=SOURCE, **how):
    box.write("k.cl", source)
    return box.run(sys.executable, "-B", APPS / "steps.py", *words, **how)


def python(box, code, **how):
    prelude = f"import sys; sys.path.insert(0, '{APPS}'); import raw_opencl as cl; s = cl.Session()"
    return box.run(sys.executable, "-B", "-c", f"{prelude}\n{code}", **how)


def outcome(run):
    return run.compiles, run.reports[-1]["value"]


def bypass_reasons(box):
    return {reason for reason, count in box.stats()["bypassed_by_reason"].items() if count}


@pytest.mark.parametrize(
    ("driver", "variable", "name"),
    [
        ("intel", "OPENCL_PROGRAM_COMPILE_OPTIONS", None),
        ("pocl7", "POCL_EXTRA_BUILD_FLAGS", "Renamed"),
        ("pocl7", "POCL_EXTRA_BUILD_FLAGS", "NVIDIA CUDA"),
    ],
)
def test_options_in_a_variable_are_in_the_key_whatever_the_platforms_name(box, variable, name):
    box.env["POCL_PLATFORM_NAME_OVERRIDE"] = name
    runs = [steps(box, "build=k.cl", env={variable: value}) for value in ["-DV=9", None, "-DV=9"]]
    assert [outcome(run) for run in runs] == [(1, 9), (1, 1), (0, 9)]
    assert runs[0].exports == (box.driver == "intel")  # PoCL's capture is still the helper's.


@pytest.mark.drivers("intel")
def test_constant_that_is_set_through_a_function_found_by_name_is_in_the_key(box):
    runs = [steps(box, f"constant={value}") for value in [1, 2, 1]]
    assert [outcome(run) for run in runs] == [(1, 1), (1, 2), (0, 1)]


def test_core_function_that_is_found_by_name_goes_through_the_layer(box):
    code = f"""assert 0 == cl.call(cl.extension(s.platform, b"clBuildProgram"),
        s.program({SOURCE.encode()}), 0, None, None, None, None)"""
    assert [(run.compiles, run.loads) for run in [python(box, code), python(box, code)]] == [
        (1, 0),
        (0, 1),
    ]


@pytest.mark.parametrize(
    "before",
    [
        ["set=CL_CONFIG_CPU_VECTORIZER_MODE=4", "start", "unset=CL_CONFIG_CPU_VECTORIZER_MODE"],
        ["chdir=configured", "start", "chdir=.."],
    ],
    ids=["variable", "file"],
)
@pytest.mark.drivers("intel")
def test_setting_that_the_driver_has_read_and_that_is_gone_by_the_build_is_a_bypass(box, before):
    source = "kernel void first(global int* out) { *out = get_max_sub_group_size(); }"
    box.write("configured/cl.cfg", "CL_CONFIG_CPU_VECTORIZER_MODE = 4\n")
    build = ["options=-cl-std=CL2.0", "build=k.cl"]
    usual = outcome(steps(box, *build, source=source, cached=False))
    assert outcome(steps(box, *before, *build, source=source)) == (1, 4) != usual
    assert outcome(steps(box, *build, source=source)) == usual
    assert bypass_reasons(box) == {"driver-environment"}


@pytest.mark.drivers("pocl", "pocl7")
def test_processes_that_hit_one_entry_together_with_the_drivers_cache_off_are_all_right(box):
    box.env["POCL_KERNEL_CACHE"] = "0"
    box.probe()
    runs = [box.start(PROBE, "contexts=25", "build=kernel.cl") for _ in range(4)]
    assert [(run.finish().results, run.compiles) for run in runs] == [([42] * 25, 0)] * 4


@pytest.mark.parametrize(
    ("options", "status", "compiles"), [("-cl-std=CL2.0", 0, 2), ("-cl-std=CL1.2", -54, 0)]
)
@pytest.mark.drivers("intel-gpu")
def test_link_keeps_its_permission_for_non_uniform_work_groups(box, options, status, compiles):
    words = [f"options={options}", "size=10,4", "build=k.cl", "link=k.cl"]
    runs = [steps(box, *words, cached=cached) for cached in [False, True, True]]
    assert [[report["status"] for report in run.reports] for run in runs] == [[status] * 2] * 3
    assert runs[-1].compiles == compiles


@pytest.mark.drivers("intel-gpu")
def test_log_after_a_second_build_is_that_of_both(box):
    words = ["build=k.cl", "options=-DV=2", "rebuild", "build=k.cl"]
    source = f"#warning mind the gap\n{SOURCE}"
    for cached in [False, True, True]:
        reports = steps(box, *words, source=source, cached=cached).reports
        assert [report["log"].count("warning: mind") for report in reports] == [1, 2, 1]


def rebuild(library, folder):
    """Copies a library to `folder`, with another build id."""
    content = bytearray(library.read_bytes())
    content[content.index(b"\x03\0\0\0GNU\0") + 8] ^= 1
    (folder / library.name).write_bytes(content)


@pytest.mark.drivers("intel-gpu")
def test_upgraded_compiler_is_a_miss_wherever_it_lies(box):
    elsewhere = box.root / "elsewhere"
    elsewhere.mkdir()
    box.env["LD_LIBRARY_PATH"] = f"{elsewhere}:{drivers.INTEL_GPU_LIBRARIES}"
    assert box.probe().compiles == 1
    shutil.copy(drivers.INTEL_GPU_LIBRARIES / "libigdfcl.so.1", elsewhere)
    assert box.probe().compiles == 0
    for name in ["opencl-clang.so.14", "LLVMSPIRVLib.so.14", "igc.so.1", "igdfcl.so.1"]:
        rebuild(drivers.INTEL_GPU_LIBRARIES / f"lib{name}", elsewhere)
        assert [box.probe().compiles, box.probe().compiles] == [1, 0], name


def test_known_driver_whose_compiler_is_not_found_is_bypassed(box):
    box.env.update(POSE_AS_AMD)
    alone = shutil.copy(SUPPORT / "libfake_driver.so", box.root)
    (box.root / "vendors/driver.icd").write_text(f"{alone}\n")
    assert [box.probe().compiles, box.probe().compiles] == [1, 1]
    assert bypass_reasons(box) == {"unknown-driver"}
    box.env["LD_LIBRARY_PATH"] = SUPPORT
    assert [box.probe().compiles, box.probe().compiles] == [1, 0]


def test_compiler_is_looked_for_on_the_library_path_that_the_process_started_with(box):
    box.env.update(POSE_AS_AMD)
    alone = shutil.copy(SUPPORT / "libfake_driver.so", box.root)
    (box.root / "vendors/driver.icd").write_text(f"{alone}\n")
    for folder in ["old", "new"]:
        (box.work / folder).mkdir()
    shutil.copy(SUPPORT / "libamd_comgr.so.3", box.work / "old")
    rebuild(SUPPORT / "libamd_comgr.so.3", box.work / "new")

    def compiles(first, later):
        words = [f"set=LD_LIBRARY_PATH={box.work / later}", "build=k.cl"]
        return steps(box, *words, env={"LD_LIBRARY_PATH": box.work / first}).compiles

    assert [compiles("old", "old"), compiles("new", "old"), compiles("old", "none")] == [1, 1, 0]


def test_variable_that_is_set_before_the_first_call_and_a_new_working_folder_still_hit(box):
    box.env.update(POSE_AS_INTEL_GPU)
    box.write("other/k.cl", SOURCE)
    assert steps(box, "build=k.cl", env={"IGC_X": 1}).compiles == 1
    assert steps(box, "set=IGC_X=1", "start", "chdir=other", "build=k.cl").compiles == 0


def test_configuration_that_the_user_may_not_read_counts_as_absent(box):
    box.env.update(POSE_AS_INTEL_GPU)
    assert box.probe().compiles == 1
    box.write("neo.config", "").chmod(0)
    powerless = [*in_namespaces(), require_program("setpriv"), "--bounding-set=-all"]
    assert box.run(*powerless, PROBE, "build=kernel.cl").compiles == 0


@pytest.mark.drivers("intel-gpu")
def test_simulated_revisions_that_no_query_shows_have_a_key_each(box):
    box.env["ProductFamilyOverride"] = "dg2"
    words = ["launch=0", "build=kernel.cl"]
    runs = [box.probe(*words, env={"OverrideRevision": value}) for value in [0, 8, 0]]
    assert [run.compiles for run in runs] == [1, 1, 0]


@pytest.mark.parametrize("name", ["FAKECL_CHIP", "FAKECL_IP_VERSION"])
def test_chips_under_one_name_have_a_key_each(box, name):
    box.env.update(POSE_AS_INTEL_GPU)
    assert [box.probe(env={name: value}).compiles for value in [1, 2, 1]] == [1, 1, 0]


def test_revisions_of_a_chip_have_a_key_each_and_twins_share_one(box):
    box.env.update(POSE_AS_INTEL_GPU)
    for bus, revision in [("03", "0x00"), ("04", "0x08"), ("0a", "0x00")]:
        box.write(f"pci/0000:{bus}:00.0/revision", f"{revision}\n")
    script = 'mount --bind pci /sys/bus/pci/devices && exec "$0" build=kernel.cl'
    command = [*in_namespaces("--mount"), "sh", "-c", script, PROBE]
    runs = [box.run(*command, env={"FAKECL_PCI_BUS": bus}) for bus in [3, 4, 10]]
    assert [run.compiles for run in runs] == [1, 1, 0]


@pytest.mark.parametrize("folder", [".", "include"])
@pytest.mark.drivers("rusticl")
def test_file_that_replaces_the_drivers_own_header_is_a_bypass(box, folder):
    box.write("kernel.cl", SOURCE)
    assert box.probe("options=-I include", "build=kernel.cl").results == [1]
    box.write(f"{folder}/opencl-c-base.h", "#define V 7\n")
    box.empty_driver_cache()
    assert box.probe("options=-I include", "build=kernel.cl").results == [7]


@pytest.mark.drivers("rusticl")
def test_object_that_calls_another_hits_and_links_as_a_compiled_one_does(box):
    box.write("a.cl", "int part(void); kernel void first(global int* out) { *out = part(); }")
    for value in [1, 2]:
        box.write("b.cl", f"int part(void) {{ return {value}; }}")
        uncached, cached = (box.probe("link=a.cl,b.cl", cached=cached) for cached in [False, True])
        assert cached.reports == uncached.reports
    assert [call.name for call in cached.calls].count("compile") == 1
    assert cached.results == [2]


def test_clvks_compiler_and_configuration_are_in_the_key(box):
    box.env.update(FAKECL_PLATFORM="clvk", CLVK_CLSPV_PATH=box.write("clspv", "old"))
    assert [box.probe().compiles, box.probe().compiles] == [1, 0]
    for name in ["clspv", "clvk.conf"]:
        box.write(name, "new")
        assert [box.probe().compiles, box.probe().compiles] == [1, 0]


@pytest.mark.parametrize("name", ["clspv", "renamed"])
def test_clvks_compiler_on_the_path_is_in_the_key(box, name):
    box.env.update(FAKECL_PLATFORM="clvk", PATH=f"{box.work}/bin:{box.env['PATH']}")
    box.env["CLVK_CLSPV_PATH"] = None if name == "clspv" else name
    for content in ["old", "new"]:
        box.write(f"bin/{name}", content).chmod(0o755)
        assert [box.probe().compiles, box.probe().compiles] == [1, 0]


def test_clvks_configuration_below_usr_local_is_in_the_key(box):
    box.env["FAKECL_PLATFORM"] = "clvk"
    script = 'mount --bind local /usr/local && exec "$0" build=kernel.cl'
    command = [*in_namespaces("--mount"), "sh", "-c", script, PROBE]
    for content in ["old", "new"]:
        box.write("local/etc/clvk.conf", content)
        assert [box.run(*command).compiles, box.run(*command).compiles] == [1, 0]


@pytest.mark.parametrize(
    ("platform", "compiles"), [("clvk", [1, 1, 1, 0, 0]), ("Other", [1, 0, 0, 0, 0])]
)
def test_context_property_is_in_the_key_where_it_reaches_the_code(box, platform, compiles):
    box.env["FAKECL_PLATFORM"] = platform
    printf_buffer_size, printf_callback = 0x40B1, 0x40B0

    def build(*properties):
        code = f"""arguments = (cl.words({[*properties, 0]}), 1, cl.words(s.devices), None, None)
s.context = cl.must(cl.create("clCreateContext", *arguments))
assert 0 == cl.call("clBuildProgram", s.program({SOURCE.encode()}), 0, None, None, None, None)"""
        return python(box, code).compiles

    small, large = (printf_buffer_size, 64), (printf_buffer_size, 4096)
    runs = [(), small, large, (printf_callback, 1, *small), (printf_callback, 2)]
    assert [build(*properties) for properties in runs] == compiles


@pytest.mark.parametrize(
    "version",
    [
        "OpenCL 3.0 PoCL HSTR: cpu-x86_64-pc-linux-gnu-znver3 HSTR: pocl-remote: cpu-znver3",
        "OpenCL 3.0 PoCL HSTR: CUDA-sm_90 HSTR: pocl-remote: NVIDIA H100",
        "OpenCL 3.0 PoCL HSTR: pocl-proxy: Mali-G78",
        "OpenCL 1.2 PoCL HSTR: pocl-vulkan-clspv 1",
    ],
)
def test_pocls_device_whose_compiler_is_elsewhere_is_bypassed(box, version):
    box.env.update(POSE_AS_POCL, FAKECL_VERSION=version)
    assert [box.probe().compiles, box.probe().compiles] == [1, 1]
    assert bypass_reasons(box) == {"unknown-driver"}


def test_pocls_cuda_device_has_libdevice_and_nvidias_driver_in_its_key(box):
    box.env.update(POSE_AS_POCL, FAKECL_VERSION="OpenCL 3.0 PoCL HSTR: CUDA-sm_90")
    box.env.update(FAKECL_DEVICES="NVIDIA H100:gpu", CUDA_HOME=box.work, LD_LIBRARY_PATH=box.work)
    library = Path(shutil.copy(SUPPORT / "libempty_library.so", box.work / "libcuda.so.1"))
    for content in ["old", "new"]:
        box.write("nvvm/libdevice/libdevice.10.bc", content)
        assert [box.probe().compiles, box.probe().compiles] == [1, 0]
    rebuild(library, box.work)
    assert [box.probe().compiles, box.probe().compiles] == [1, 0]


@pytest.mark.parametrize("place", ["beside the driver", "on the library path"])
def test_compiler_that_a_driver_with_no_row_opens_by_name_is_in_the_key(box, place):
    for folder in ["beside the driver", "on the library path"]:
        (box.work / folder).mkdir()
    alone = shutil.copy(SUPPORT / "libfake_driver_with_backend.so", box.work / "beside the driver")
    (box.root / "vendors/driver.icd").write_text(f"{alone}\n")
    box.env["LD_LIBRARY_PATH"] = box.work / "on the library path"
    compiler = box.work / place / "libfake_backend.so.1"
    shutil.copy(SUPPORT / "libempty_library.so", compiler)
    assert [box.probe().compiles, box.probe().compiles] == [1, 0]
    rebuild(compiler, compiler.parent)
    assert [box.probe().compiles, box.probe().compiles] == [1, 0]


def library_from(box, name, source, *flags):
    command = [require_program("cc"), "-shared", "-fPIC", "-xc", "-", "-xnone", *flags, "-o", name]
    subprocess.run(command, input=source, text=True, check=True, cwd=box.work)


@pytest.mark.parametrize("name", ["libsecond.so.3", "libsecond.so.%d"])
def test_compiler_that_such_a_compiler_opens_is_in_the_key(box, name):
    driver = shutil.copy(SUPPORT / "libfake_driver_with_backend.so", box.work)
    (box.root / "vendors/driver.icd").write_text(f"{driver}\n")
    # It also needs a library that is not there, which is no reason for a bypass.
    library_from(box, "libgone.so", "int gone;")
    source = f'const char* next = "{name}"; extern int gone; int* used = &gone;'
    library_from(box, "libfake_backend.so.1", source, "-L.", "-lgone")
    (box.work / "libgone.so").unlink()
    for version in [1, 2]:
        library_from(box, "libsecond.so.3", f"int version = {version};")
        assert [box.probe().compiles, box.probe().compiles] == [1, 0]


@pytest.mark.parametrize("extensions", ["", "cl_khr_icd"])
@pytest.mark.parametrize("handle", ["number", "object"])
def test_driver_with_no_dispatch_table_is_bypassed(box, handle, extensions):
    shutil.copy(SUPPORT / "libbare_driver.so", box.root / "libOpenCL.so.1")
    env = {"BARE_HANDLE": handle, "BARE_EXTENSIONS": extensions, "LD_LIBRARY_PATH": box.root}
    code = 'assert 0 == cl.call("clBuildProgram", s.program(b"x"), 0, None, None, None, None)'
    python(box, code, env={**env, "OPENCL_LAYERS": None})
    assert bypass_reasons(box) == {"unknown-driver"}
