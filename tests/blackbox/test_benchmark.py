"""That the benchmark runs. No test judges a time."""

import json

import pytest
from harness import BUILD, CLKILN, POSE_AS_POCL, REPOSITORY, SUPPORT, nvrtc

pytestmark = pytest.mark.wide

FAKE = f"--driver={SUPPORT}/libfake_driver.so"


def bench(box, *arguments, status=0):
    script = REPOSITORY / "scripts/bench"
    return box.run(script, *arguments, cached=False, env={"BUILD_DIR": BUILD}, status=status)


def test_a_run_measures_each_cell_that_was_asked_for(box):
    rows = ["headers20", "idle", "idle-shim", "idle-run"]
    bench(box, FAKE, "--rows", ",".join(rows), "--repeats=2", "--json=out.json")
    (results,) = json.loads((box.work / "out.json").read_text())["drivers"]
    assert (list(results["figures"]), results["left_out"]) == (rows, {})
    assert len(results["figures"]["headers20"]) == 8
    assert results["figures"]["idle-shim"]["disk+driver"]["ms"]["runs"] > 2


def test_benchmark_of_working_ahead_runs(box):
    script = REPOSITORY / "bench/ahead.py"
    box.run(script, f"--build={BUILD}", "--driver=fake", "--repeats=1", cached=False)


def test_first_run_is_timed_with_its_wait_and_beside_no_cache(box):
    box.write("kernels/programs.conf", "# a comment\nonly.cl 0\n")
    box.write("kernels/only.cl", (box.work / "kernel.cl").read_text())
    box.env.update(POSE_AS_POCL, FAKECL_ON_EXPORT=300)
    choices = ["--rows=first-darktable8", "--darktable=kernels", "--repeats=1"]
    bench(box, FAKE, *choices, "--json=out.json")
    (results,) = json.loads((box.work / "out.json").read_text())["drivers"]
    assert results["figures"]["first-darktable8"]["first"]["ms"]["median"] >= 300


def test_an_earlier_release_is_timed_on_a_cache_of_its_own(box):
    box.write("kernels/programs.conf", "only.cl 0\n")
    box.write("kernels/only.cl", (box.work / "kernel.cl").read_text())
    box.write("old/bin/clkiln", f'#!/bin/sh\necho "$1" >>{box.work}/calls\nexec {CLKILN} "$@"\n')
    (box.work / "old/bin/clkiln").chmod(0o755)
    choices = ["--rows=darktable", "--darktable=kernels", "--repeats=1", "--release=old"]
    assert "CMAKE_BUILD_TYPE=Release" in bench(box, FAKE, *choices, status=2).stderr
    box.write("old/lib/cmake/clkiln/clkilnTargets-release.cmake", "")
    bench(box, FAKE, *choices)
    assert (box.work / "calls").read_text().split() == ["env", "flush"]


def test_a_row_that_fails_fails_the_run_and_the_other_figures_are_kept(box):
    choices = ["--rows=opencv,idle", "--columns=driver", "--repeats=1", "--python=/bin/false"]
    run = bench(box, FAKE, *choices, "--json=out.json", status=1)
    assert "could not measure opencv" in run.stderr
    (results,) = json.loads((box.work / "out.json").read_text())["drivers"]
    assert (list(results["figures"]), list(results["left_out"])) == (["idle"], ["opencv"])


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("--json=missing/out.json", "cannot write"),
        ("--rows=first-darktable", "need --darktable"),
        ("--release=.", "has no bin/clkiln"),
        ("--columns=floor", "none of these rows"),
    ],
)
def test_a_mistaken_argument_is_refused_before_anything_is_measured(box, argument, message):
    run = bench(box, FAKE, "--rows=idle", "--repeats=1", argument, status=2)
    assert message in run.stderr
    assert run.stdout == ""


def test_benchmark_of_nvrtc_runs(box):
    job = {"source": "__global__ void k() {}"}
    library = str(nvrtc.library("nvrtc13"))
    code = f"import ctypes, rtc\nprint(rtc.compile_one(ctypes.CDLL({library!r}), {job}))"
    command = [REPOSITORY / "bench/nvrtc.py", f"--build={BUILD}", "--repeats=1"]
    env = {"PYTHONPATH": nvrtc.APPS, "PYTHONDONTWRITEBYTECODE": 1}
    run = box.run(*command, box.write("script.py", code), cached=False, env=env)
    assert "clkiln alone" in run.stdout
