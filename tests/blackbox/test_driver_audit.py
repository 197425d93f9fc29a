"""All that a real driver touches is in the key, a cause for a bypass, or harmless for a reason."""

import re
import sys
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
from harness import LAYER, SUPPORT, drivers, harmless

pytestmark = pytest.mark.wide

APPS = Path(__file__).parent / "apps"
START = "import raw_opencl; raw_opencl.Session()"

# Items of each driver's row, and what the audit must report once that item is taken out.
NEEDED = {
    "pocl": {"POCL_*": ["POCL_EXTRA_BUILD_FLAGS"]},
    "pocl7": {"POCL_*": ["POCL_EXTRA_BUILD_FLAGS", "POCL_PLATFORM_NAME_OVERRIDE"]},
    "intel": {
        "CL_CONFIG_*": ["CL_CONFIG_CPU_VECTORIZER_MODE"],
        "OPENCL_PROGRAM_COMPILE_OPTIONS": ["OPENCL_PROGRAM_COMPILE_OPTIONS"],
        "DISABLE_INFER_AS": ["DISABLE_INFER_AS"],
        "ICX_S2O": ["ICX_S2O"],
        "OCLBACKEND_PLUGINS": ["OCLBACKEND_PLUGINS"],
        "cl.cfg": ["cl.cfg"],
        "./cl.cfg": ["cl.cfg"],
    },
    "intel-gpu": {
        "IGC_*": ["IGC_ExtraOCLOptions"],
        "OverrideDefaultFP64Settings": ["OverrideDefaultFP64Settings"],
        "NEOReadDebugKeys": ["NEOReadDebugKeys"],
        "./igdrcl.config": ["igdrcl.config"],
        "libigc.so.1": ["libigc.so.1"],
        "libigdfcl.so.1": ["libigdfcl.so.1", "libopencl-clang.so.14", "libclang-cpp.so.14"],
    },
    "amd": {
        "AMD_OCL_BUILD_OPTIONS*": ["AMD_OCL_BUILD_OPTIONS_APPEND"],
        "GPU_ENABLE_WAVE32_MODE": ["GPU_ENABLE_WAVE32_MODE"],
        "CPATH": ["CPATH"],
        "OCL_STUB_PROGRAMS": ["OCL_STUB_PROGRAMS"],
    },
    "rusticl": {"RUSTICL_CL_VERSION": ["RUSTICL_CL_VERSION"]},
    "oclgrind": {"OCLGRIND_BUILD_OPTIONS": ["OCLGRIND_BUILD_OPTIONS"]},
    "nvidia": {
        "NVCL_*": ["NVCL_DISABLE_PIC"],
        "libnvidia-nvvm.so.4": ["libnvidia-nvvm.so.4"],
        "libnvidia-ptxjitcompiler.so.1": ["libnvidia-ptxjitcompiler.so.1"],
    },
}


def trace(box, *arguments, simulated=True):
    """Runs Python. Returns the variables that its libraries ask for, in order and with repeats, and
    the files and libraries that they read."""
    log = box.root / f"control/trace-{len(box.runs)}"
    simulator = box.env.get("LD_PRELOAD", "") if simulated else ""
    env = {"LD_PRELOAD": f"{SUPPORT}/libtracer.so {simulator}", "TRACER_FILE": log}
    env |= {"LD_DEBUG": "files", "LD_DEBUG_OUTPUT": f"{log}.linker"}
    env["OPENCL_LAYERS"] = ":".join(map(str, drivers.layers(box.driver))) or None
    box.run(sys.executable, "-B", *arguments, cached=False, env=env)
    rows = [line.rsplit("\t", 2) for line in log.read_text(errors="replace").split("\n")[:-1]]
    rows = [row for row in rows if "python" not in Path(row[2]).name]
    files = {name for kind, name, _ in rows if kind == "file"}
    for output in log.parent.glob(f"{log.name}.linker.*"):
        files |= set(re.findall(r"calling init: (\S+)", output.read_text()))
    # Below the root are the driver's own cache and its temporary files.
    files = {name for name in files if not name.startswith(f"{box.root}/")}
    return [name for kind, name, _ in rows if kind == "variable"], files


def touched_by_driver(box):
    variables, files = trace(box, APPS / "audited.py")
    if "LD_PRELOAD" in box.env:
        # Under the simulator's switch, a cause for a bypass, loading the driver reads more.
        load = f"import ctypes; ctypes.CDLL('{(box.root / 'vendors/driver.icd').read_text()[:-1]}')"
        for name in trace(box, "-c", load)[0]:
            variables.remove(name)
        variables += trace(box, "-c", load, simulated=False)[0]
    if box.driver == "amd":
        variables += box.run(
            sys.executable, "-B", APPS / "inside_amd.py", "variables", cached=False
        ).json()
    # What Python loads without a driver.
    imports = f"import sys; sys.path.insert(0, '{APPS}'); import audited"
    return set(variables), files - trace(box, "-c", imports)[1]


def unaccounted(box, variables, files, without=""):
    """The names that neither the table, once `without` is taken out, nor a reason covers."""
    names = "\n".join(variables)
    known = box.run(SUPPORT / "driver_table", without, cached=False, input=names).stdout.split("\n")
    patterns = harmless.touches(box.driver)
    left = []
    for name in [*variables, *files]:
        is_local = name in files and not name.startswith(("/", "./"))
        spellings = [f"./{name}"] if is_local else [name, Path(name).name]
        is_harmless = any(fnmatchcase(s, p) for s in [name, Path(name).name] for p in patterns)
        if not is_harmless and not any(spelling in known for spelling in spellings):
            left.append(name)
    return sorted(left)


@pytest.mark.drivers(*NEEDED)
def test_all_that_the_driver_touches_is_accounted_for_and_a_gap_would_show(box):
    variables, files = touched_by_driver(box)
    assert unaccounted(box, variables, files) == []
    for item, expected in NEEDED[box.driver].items():
        reported = {Path(name).name for name in unaccounted(box, variables, files, without=item)}
        assert reported >= set(expected), f"without {item}"


@pytest.mark.drivers(*NEEDED)
def test_every_function_that_is_handed_out_by_name_and_takes_a_program_is_wrapped(box):
    headers = "".join(path.read_text(errors="replace") for path in SUPPORT.glob("CL/*.h"))
    prototypes = re.findall(r"(\bcl_\w+)?\s+CL_API_CALL\s+(cl\w+)\s*\(([^;]*);", headers)
    signatures = {name: f"{result} {parameters}" for result, name, parameters in prototypes}
    assert "cl_program" in signatures["clSetProgramSpecializationConstant"]

    names = set(signatures)
    for library in trace(box, "-c", f"import sys; sys.path.insert(0, '{APPS}'); {START}")[1]:
        if re.match(
            r"lib(pocl|intelocl|igdrcl|amdocl|Rusticl|oclgrind|nvidia-opencl)", Path(library).name
        ):
            found = re.findall(
                rb"cl[A-Z]\w+(?=\0)", drivers.file_seen_by(box.driver, library).read_bytes()
            )
            names.update(name.decode() for name in found)
    holders = box.run(sys.executable, "-B", APPS / "by_name.py", input=" ".join(names)).json()
    assert holders
    assert names > set(signatures)

    def may_take_a_program(name):
        if name in signatures:
            return re.search(r"\bcl_program\b", signatures[name])
        return not any(fnmatchcase(name, pattern) for pattern in harmless.functions())

    unwrapped = [name for name, holder in holders.items() if holder != LAYER.name]
    assert sorted(filter(may_take_a_program, unwrapped)) == []
