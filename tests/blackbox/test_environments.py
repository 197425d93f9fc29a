"""The helper finds the loader and the driver that the application found by its own RPATH."""

import shutil
import subprocess

import pytest
from harness import POSE_AS_POCL, REPOSITORY, SUPPORT, require_program
from harness.locations import PREFIXES

pytestmark = pytest.mark.wide


def check_second_run_hits(box, *link):
    source = REPOSITORY / "tests/blackbox/apps/one_build.c"
    subprocess.run([require_program("cc"), source, "-o", box.work / "app", *link], check=True)
    cold = box.run(box.work / "app")
    box.empty_driver_cache()
    warm = box.run(box.work / "app")
    assert (cold.compiles, cold.helper_compiles, warm.compiles) == (1, 1, 0)
    return warm


@pytest.mark.drivers("pocl7")
def test_application_in_a_conda_environment_gets_its_entry(box):
    """That loader has the environment's own folder of ICD files built in."""
    del box.env["OCL_ICD_VENDORS"]
    folder = PREFIXES / "pocl7/lib"
    warm = check_second_run_hits(box, folder / "libOpenCL.so.1", f"-Wl,-rpath,{folder}")
    assert f"{folder}/libpocl" in warm.stdout


def test_driver_that_only_the_application_can_find_gets_its_entry(box):
    box.env.update(POSE_AS_POCL)
    (box.work / "lib").mkdir()
    shutil.copy(SUPPORT / "libfake_driver.so", box.work / "lib")
    (box.root / "vendors/driver.icd").write_text("libfake_driver.so\n")
    check_second_run_hits(box, "-lOpenCL", "-Wl,--disable-new-dtags,-rpath,$ORIGIN/lib")
