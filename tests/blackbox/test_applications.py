"""Applications as the distribution ships them print the same, and compile nothing when warm."""

import pytest
from harness import REPOSITORY, SUPPORT, require_program

PYTHON = "/usr/bin/python3"
APPS = REPOSITORY / "bench/apps"


def check_three_ways(box, *command, **env):
    plain, cold, warm = box.three_ways(*command, env=env)
    # The benchmark's applications also print the time.
    printed = [run.stdout.partition("@done_at")[0] for run in (plain, cold, warm)]
    assert printed[0]
    assert printed == [printed[0]] * 3
    assert cold.stderr == warm.stderr == plain.stderr
    assert 0 < cold.compiles <= plain.compiles
    assert (warm.compiles, warm.helper_compiles, warm.loads) == (0, 0, plain.compiles + plain.loads)
    stats = box.stats()
    assert (stats["bypassed"], stats["errors"]) == (0, 0)


@pytest.mark.drivers("pocl", "intel", "nvidia")
def test_clblast_compiles_nothing_on_its_second_run(box):
    check_three_ways(box, SUPPORT / "blas", "axpy", "gemv")


@pytest.mark.drivers("pocl", "intel")
def test_opencv_compiles_nothing_on_its_second_run(box):
    check_three_ways(
        box,
        PYTHON,
        APPS / "opencv_app.py",
        OPENCV_OPENCL_DEVICE=":CPU:",
        OPENCV_OPENCL_CACHE_ENABLE=0,
    )


# Debian's PyOpenCL cannot use the Intel runtime's contexts, with or without clkiln.
@pytest.mark.drivers("pocl")
def test_pyopencl_compiles_nothing_on_its_second_run(box):
    check_three_ways(box, PYTHON, APPS / "pyopencl_app.py", PYOPENCL_NO_CACHE=1)


@pytest.mark.drivers("pocl", "intel")
def test_ffmpeg_compiles_nothing_on_its_second_run(box):
    check_three_ways(
        box,
        require_program("ffmpeg"),
        *("-v", "error", "-nostdin", "-init_hw_device", "opencl=cl:0.0", "-filter_hw_device", "cl"),
        *("-f", "lavfi", "-i", "testsrc=size=64x64:rate=1:duration=2"),
        *("-vf", "format=yuv420p,hwupload,unsharp_opencl,hwdownload,format=yuv420p"),
        *("-f", "framemd5", "-"),
    )
