"""The drivers that tests run on, and the environment that selects each alone."""

import os
from pathlib import Path

from .locations import PREFIXES, SUPPORT, Missing

GPU_DRIVERS = {"nvidia"}
# Whether these are the drivers of scripts/newest-drivers, which alone have a loader of their own.
ARE_NEWEST = (PREFIXES / "loader").exists()

# Variables that make the fake driver introduce itself as another.
POSE_AS_POCL = {
    "FAKECL_PLATFORM": "Portable Computing Language",
    "FAKECL_VENDOR": "The pocl project",
    "FAKECL_VERSION": "OpenCL 3.0 PoCL 3.1",
    "FAKECL_DEVICES": "pthread-fake:cpu",
}
POSE_AS_AMD = {
    "FAKECL_PLATFORM": "AMD Accelerated Parallel Processing",
    "FAKECL_VENDOR": "Advanced Micro Devices, Inc.",
    "FAKECL_VENDOR_ID": "0x1002",
    "FAKECL_DEVICES": "gfx1030:gpu",
}
POSE_AS_NVIDIA = {
    "FAKECL_PLATFORM": "NVIDIA CUDA",
    "FAKECL_VENDOR": "NVIDIA Corporation",
    "FAKECL_VENDOR_ID": "0x10de",
    "FAKECL_ASSEMBLES": "1",
    "FAKECL_ON_NO_KERNEL_NAMES": "crash",
}
POSE_AS_INTEL_GPU = {"FAKECL_PLATFORM": "Intel(R) OpenCL Graphics"}
POSE_AS_OPENCL_1_2 = {"FAKECL_VERSION": "OpenCL 1.2 fake"}

_SYSTEM_VENDORS = Path("/etc/OpenCL/vendors")
INTEL_GPU_LIBRARIES = PREFIXES / f"intel-gpu/usr/lib/{os.uname().machine}-linux-gnu"


def _named_in(icd_file: Path) -> str:
    if not icd_file.exists():
        raise Missing(f"{icd_file} does not exist; run scripts/setup")
    return icd_file.read_text().strip()


def _oclgrind() -> str:
    for library in Path("/usr/lib").glob("oclgrind/liboclgrind-rt-icd.so"):
        return str(library)
    raise Missing("Oclgrind is not installed; run scripts/setup")


def _intel_gpu() -> str:
    for library in INTEL_GPU_LIBRARIES.glob("intel-opencl/libigdrcl.so"):
        return str(library)
    raise Missing("Intel's GPU driver is not unpacked; run scripts/setup")


def _amd() -> str:
    return _named_in(PREFIXES / "amd/etc/OpenCL/vendors/amdocl64.icd")


def amd_has_a_cache() -> bool:
    """Its compiler has one from ROCm 6.4."""
    return not any(PREFIXES.glob("amd/usr/lib/*/libamd_comgr.so.2"))


def _nvidia() -> str:
    if not Path("/dev/nvidiactl").exists():
        raise Missing("there is no NVIDIA GPU")
    return "libnvidia-opencl.so.1"


_LIBRARIES = {
    "fake": lambda: str(SUPPORT / "libfake_driver.so"),
    "fake-rebuilt": lambda: str(SUPPORT / "libfake_driver_rebuilt.so"),
    "pocl": lambda: _named_in(_SYSTEM_VENDORS / "pocl.icd"),
    "pocl7": lambda: _named_in(PREFIXES / "pocl7/etc/OpenCL/vendors/pocl.icd"),
    "intel": lambda: _named_in(PREFIXES / "intel/etc/OpenCL/vendors/intel-ocl-cpu.icd"),
    "intel-gpu": _intel_gpu,
    "amd": _amd,
    "rusticl": lambda: _named_in(_SYSTEM_VENDORS / "rusticl.icd"),
    "oclgrind": _oclgrind,
    "nvidia": _nvidia,
}

_VARIABLES = {
    "intel": {"LD_LIBRARY_PATH": str(PREFIXES / "intel/lib")},
    # The driver simulates a device. Builds, queries and launch checks are real; no kernel runs.
    "intel-gpu": {
        "LD_LIBRARY_PATH": str(INTEL_GPU_LIBRARIES),
        "LD_PRELOAD": str(SUPPORT / "libsimulated_gpu.so"),
        "SetCommandStreamReceiver": "1",
        "ProductFamilyOverride": "tgllp",
    },
    # The driver compiles for a chip that is not there. Builds and queries are real; no kernel runs.
    "amd": {"OFFLINE_DEVICES": "gfx1030"},
    # The CUDA toolkit's loader, which would otherwise come first, ignores the compile counter.
    "nvidia": {"LD_LIBRARY_PATH": f"/usr/lib/{os.uname().machine}-linux-gnu"},
    "rusticl": {"RUSTICL_ENABLE": "llvmpipe"},
}


def library(name: str) -> str:
    """What the driver's .icd file says."""
    return _LIBRARIES[name]()


def variables(name: str) -> dict[str, str]:
    """What the driver needs in the environment."""
    own = _VARIABLES.get(name, {})
    return {"LD_LIBRARY_PATH": str(PREFIXES / "loader"), **own} if ARE_NEWEST else own


def layers(name: str) -> list[Path]:
    """Those that the driver needs below the compile counter."""
    return [SUPPORT / "liboffline_devices.so"] if name == "amd" else []


def launcher(name: str) -> list[Path]:
    """The prefix of a command that is to see the driver, if that comes from a later Debian."""
    is_unpacked = (PREFIXES / name / "usr/lib64").exists()
    return [SUPPORT / "with_packages", PREFIXES / name] if is_unpacked else []


def file_seen_by(name: str, path: str) -> Path:
    """The file that a command with that prefix finds at `path`."""
    unpacked = PREFIXES / name / Path(path).resolve().relative_to("/")
    return unpacked if unpacked.exists() else Path(path)


def cache_variables(folder: Path) -> dict[str, str]:
    """Puts every driver's own cache below one folder."""
    return {
        "POCL_CACHE_DIR": str(folder / "pocl"),
        "CUDA_CACHE_PATH": str(folder / "cuda"),
        "AMD_COMGR_CACHE_DIR": str(folder / "comgr"),
        "MESA_SHADER_CACHE_DIR": str(folder / "mesa"),
    }
