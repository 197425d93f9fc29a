#!/usr/bin/env python3
"""Times `clkiln warm` against one process that builds the same programs in turn.

The programs are variants of CLBlast's GEMM, for the first device that the loader finds. Each side
starts with empty caches and is timed as a whole process.
"""

import argparse
import ctypes
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

OPTIONS = "-cl-std=CL1.1"
CL_DEVICE_TYPE_ALL = 0xFFFFFFFF
CL_DEVICE_NAME = 0x102B
DRIVER_CACHES = ["POCL_CACHE_DIR", "CUDA_CACHE_PATH", "MESA_SHADER_CACHE_DIR"]


def check(status: int, call: str) -> None:
    if status != 0:
        sys.exit(f"{call} failed with {status}")


def build_in_turn(files: list[Path]) -> None:
    """The application: builds each file, and prints the name of the device."""
    cl = ctypes.CDLL("libOpenCL.so.1")
    cl.clCreateContext.restype = cl.clCreateProgramWithSource.restype = ctypes.c_void_p
    platform, device = ctypes.c_void_p(), ctypes.c_void_p()
    check(cl.clGetPlatformIDs(1, ctypes.byref(platform), None), "clGetPlatformIDs")
    every_type = ctypes.c_uint64(CL_DEVICE_TYPE_ALL)
    check(cl.clGetDeviceIDs(platform, every_type, 1, ctypes.byref(device), None), "clGetDeviceIDs")
    context = ctypes.c_void_p(cl.clCreateContext(None, 1, ctypes.byref(device), None, None, None))
    for file in files:
        source = ctypes.byref(ctypes.c_char_p(file.read_bytes()))
        program = ctypes.c_void_p(cl.clCreateProgramWithSource(context, 1, source, None, None))
        check(cl.clBuildProgram(program, 0, None, OPTIONS.encode(), None, None), "clBuildProgram")
        cl.clReleaseProgram(program)
    name = ctypes.create_string_buffer(1024)
    cl.clGetDeviceInfo(device, CL_DEVICE_NAME, ctypes.c_size_t(len(name)), name, None)
    print(name.value.decode())


def write_variants(gemm: str, count: int, folder: Path) -> list[Path]:
    """Each has a kernel of its own, so that no stage of a driver's cache serves another."""
    files = [folder / f"gemm{n}.cl" for n in range(count)]
    for n, file in enumerate(files):
        file.write_text(f"{gemm}\nkernel void variant(global int* out) {{ *out = {n}; }}\n")
    return files


def timed(command: list[str | Path], folder: Path) -> tuple[float, str]:
    """Seconds and output of a command, on an empty driver cache."""
    env = os.environ | dict.fromkeys(DRIVER_CACHES, tempfile.mkdtemp(dir=folder))
    env |= {"CLKILN_DIR": str(folder / "cache"), "XDG_CONFIG_HOME": str(folder)}
    start = time.monotonic()
    done = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=True)
    return time.monotonic() - start, done.stdout.strip()


def compare(arguments: argparse.Namespace, folder: Path) -> None:
    clkiln = arguments.build / "bin/clkiln"
    source = arguments.source or folder / "gemm.cl"
    if not arguments.source:
        timed([arguments.build / "bench/bench-clblast", "source", source], folder)
    files = write_variants(source.read_text(), arguments.programs, folder)
    application: list[str | Path] = [sys.executable, __file__, "--in-turn", *files]

    in_turn, device = timed(application, folder)
    print(f"{len(files)} programs on {device}, {len(os.sched_getaffinity(0))} cores")
    print(f"in turn: {in_turn:.2f} s", flush=True)

    warm = [clkiln, "warm", f"--device={device}", f"--options={OPTIONS}", *files]
    warming, _ = timed([*warm, *arguments.flag], folder)
    print(f"clkiln warm: {warming:.2f} s, {in_turn / warming:.1f} times faster", flush=True)

    afterwards, _ = timed([clkiln, "run", "--", *application], folder)
    hits = json.loads(timed([clkiln, "stats", "--json"], folder)[1])["hits"]
    print(f"in turn, once warmed: {afterwards:.2f} s, {hits} hits")
    if hits != len(files):
        sys.exit("the application did not find every entry")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("build/release"), help="build folder")
    parser.add_argument("--source", type=Path, help="the program, instead of asking CLBlast")
    parser.add_argument("--programs", type=int, default=32)
    parser.add_argument("--flag", action="append", default=[], help="for clkiln warm: --flag=-j8")
    parser.add_argument("--in-turn", type=Path, nargs="+", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.in_turn:
        build_in_turn(arguments.in_turn)
        return
    with tempfile.TemporaryDirectory() as folder:
        compare(arguments, Path(folder))


if __name__ == "__main__":
    main()
