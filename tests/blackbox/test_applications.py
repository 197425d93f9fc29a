"""Applications as the distribution ships them print the same, and compile nothing when warm."""

import re
import shutil
from pathlib import Path

import pytest
from applications.measure import measure
from harness import REPOSITORY, SUPPORT, kernel, require_program

pytestmark = pytest.mark.wide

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


@pytest.mark.parametrize(
    ("name", "driver"), [("hashcat-0", "intel"), ("pyopencl", "pocl"), ("pyopencl", "intel")]
)
def test_application_with_its_defaults_compiles_nothing_on_its_second_run(box, name):
    assert measure(name, box).faults() == []


def test_editing_a_header_that_hashcat_names_by_a_macro_is_a_miss(box):
    require_program("hashcat")
    (box.work / "OpenCL").mkdir()
    for header in Path("/usr/share/hashcat/OpenCL").glob("inc_*"):
        shutil.copy(header, box.work / "OpenCL")
    options = f"-D KERNEL_STATIC -D INCLUDE_PATH={box.work}/OpenCL -D XM2S(x)=#x -D M2S(x)=XM2S(x)"

    def compiles_after_editing(name):
        with (box.work / "OpenCL" / name).open("a") as header:
            header.write("\n")
        source = "/usr/share/hashcat/OpenCL/m12000-pure.cl"
        return box.probe("launch=0", f"options={options}", f"build={source}").compiles

    edited = ["inc_rp.cl", "inc_hash_md4.cl", "inc_hash_sha1.cl", "inc_comp_multi.cl"]
    assert [compiles_after_editing(name) for name in edited] == [1, 0, 1, 1]


@pytest.mark.drivers("pocl", "intel")
def test_pyopencls_marker_is_read_back_as_it_was_given(box):
    def build(digit, **how):
        marker = f"\n\n__constant int pyopencl_defeat_cache_{digit * 32} = 0;"
        # The log then names the marker.
        warning = '#pragma clang diagnostic warning "-Wmissing-variable-declarations"'
        box.write("kernel.cl", kernel() + warning + marker)
        return box.probe(**how)

    assert build("a").compiles == 1
    hit, plain = build("b"), build("b", cached=False)
    assert hit.compiles == 0
    for run in (hit, plain):
        run.stdout = re.sub(r"tempfile[-_\w]*|\d+:(?=\d+:\d+:)", "", run.stdout)
    assert hit.reports == plain.reports
    assert "b" * 32 in hit.reports[0]["log"]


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
