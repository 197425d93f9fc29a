"""The library on PoCL, by way of Wine's OpenCL.dll, which has OpenCL 1.2 and no layers."""

import shutil
import subprocess

import pytest
from harness import BUILD, SUPPORT, kernel
from harness.locations import PREFIXES, REPOSITORY
from wine import on_drive


@pytest.fixture(autouse=True)
def on_pocl(box):
    box.use_pocl()


@pytest.mark.parametrize(
    ("example", "failing_builds"),
    [("tuned_routines", 0), ("generated_kernels", 0), ("expressions", 1), ("many_devices", 0)],
)
def test_example_computes_its_results_cold_and_warm(box, example, failing_builds):
    cold = box.run(BUILD / f"examples/{example}.exe")
    box.empty_driver_cache()
    warm = box.run(BUILD / f"examples/{example}.exe")
    assert (cold.compiles > failing_builds, warm.compiles) == (True, failing_builds)
    assert warm.stdout.count("\n") == cold.stdout.count("\n") > 0


def test_doctor_says_that_the_loader_ignores_layers_and_tries_the_library(box):
    lines = box.clkiln("doctor", status=1).stdout.splitlines()
    [fault] = (line for line in lines if line.startswith("fault"))
    assert "ignores OpenCL layers" in fault
    assert any("in the library" in line and "then a hit" in line for line in lines)
    assert any("libpocl.so" in line and "libLLVM" in line for line in lines)


def build_with_header(box, name, **how):
    """The driver finds it in the working folder, or else in `inc`."""
    box.write("kernel.cl", kernel("VALUE", f'#include "{name}"'))
    return box.run(SUPPORT / "build_file.exe", "kernel.cl", "-I inc", **how)


def test_header_that_wine_and_the_driver_both_find_is_cached(box):
    header = box.write("a b/头.h", "#define VALUE 1\n")
    assert [build_with_header(box, header).compiles for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(
    ("name", "decoy", "locale"),
    [
        ("/{work}/inc/a.h", "b.h", "C.UTF-8"),
        ("a.h", "A.H", "C.UTF-8"),
        ("sub/a.h", "Sub/a.h", "C.UTF-8"),
        ("a.h.", "b.h", "C.UTF-8"),
        ("a|b.h", "b.h", "C.UTF-8"),
        ("é.h", "b.h", "C"),
    ],
)
def test_header_that_is_another_file_to_wine_than_to_the_driver_is_a_bypass(
    box, name, decoy, locale
):
    box.work = box.root / "work"
    box.env.update(CLKILN_DIR=on_drive(box.root / "cache"), CLKILN_CONFIG="NUL")
    name = name.format(work=box.work)
    box.write(decoy, "#define VALUE 1\n")
    box.write(box.work / "inc" / name, "#define VALUE 2\n")
    run = build_with_header(box, name, env={"LC_ALL": locale})
    assert (int(run.stdout), box.bypasses()) == (2, {"unreadable-include": 1})


def test_c_program_built_against_the_zip_compiles_nothing_on_its_second_run(box):
    pack = ["cpack", "--config", BUILD / "CPackConfig.cmake", "-G", "ZIP", "-B", box.root]
    subprocess.run(pack, check=True, capture_output=True)
    [archive] = box.root.glob("*.zip")
    shutil.unpack_archive(archive, box.root / "unpacked")
    [top] = (box.root / "unpacked").iterdir()
    assert {path.name for path in (top / "bin").iterdir()} == {
        "clkiln.exe",
        "clkiln.dll",
        "clkiln-layer.dll",
    }
    notices = (top / "share/doc/clkiln/copyright").read_text()
    assert all(name in notices for name in ["winpthreads", "libsodium", "zstd", "libgcc"])

    source = shutil.copy(REPOSITORY / "tests/windows/support/build_file.c", box.work)
    opencl = PREFIXES / "dependencies/windows"
    folders = [f"-I{top}/include", f"-L{top}/lib", f"-I{opencl}/include", f"-L{opencl}/lib"]
    compiler = ["x86_64-w64-mingw32-gcc-posix", "-DCL_TARGET_OPENCL_VERSION=120", *folders]
    subprocess.run([*compiler, source, "-lclkiln", "-lOpenCL"], cwd=box.work, check=True)
    box.env["WINEPATH"] = on_drive(top / "bin")
    box.write("kernel.cl", kernel("VALUE", "#include <a.h>"))
    runs = []
    for value in [1, 1, 2]:
        box.write("inc/a.h", f"#define VALUE {value}\n")
        runs.append(box.run("a.exe", "kernel.cl", "-I inc"))
        box.empty_driver_cache()
    assert [(run.compiles, int(run.stdout)) for run in runs] == [(1, 1), (0, 1), (1, 2)]

    # The driver's working folder stays where it was, so it reads the header of value 2.
    box.write("elsewhere/inc/a.h", "#define VALUE 1\n")
    assert int(box.run("a.exe", "kernel.cl", "-I inc", "elsewhere").stdout) == 2
