"""NVRTC's recordings are compiled with no GPU, and the entries are what a compile would give."""

import os
import shutil
from pathlib import Path

import pytest
from harness import REPOSITORY, nvrtc
from harness.fleet import Fleet, remove_entries
from test_nvrtc import CUB, INCLUDING, KERNEL, PLAIN, with_options
from test_nvrtc_clients import CUPY
from test_recordings import RECORD, with_recordings_only
from test_warm import tally

pytestmark = pytest.mark.wide


def run(machine, *jobs, release="nvrtc13", **how):
    return nvrtc.run(machine, *nvrtc.client(nvrtc.library(release), *jobs), **how)


def compiles(machine, *jobs, **how):
    """Those of an application, whose every answer is checked against NVRTC's."""
    cached = run(machine, *jobs, **how)
    assert cached.answers == run(machine, *jobs, cached=False, **how).answers
    assert {answer["status"] for answer in cached.answers} == {0}
    return cached.compiles


def warm(machine, *flags, release="nvrtc13", env=None, **how):
    variables = {"LD_LIBRARY_PATH": nvrtc.library(release).parent, **(env or {})}
    return machine.clkiln("warm", "--json", *flags, env=variables, **how)


def from_folder(folder):
    return INCLUDING | {"options": [f"-I{folder}", "-arch=sm_80"]}


def test_new_release_is_warmed_with_no_opencl(box):
    box.write("inc/h.h", "#define VALUE 1\n__device__ void f() { int idle; }")
    template = {"source": "template <class T> __global__ void t(T*) {}", "expressions": ["t<int>"]}
    embedded = {"source": f'#include "a/b.h"\n{KERNEL}', "headers": {"a/b.h": "#define VALUE 2"}}
    jobs = [PLAIN, INCLUDING, template, embedded, with_options(INCLUDING, "-dlto")]
    box.env["CLKILN_NAMESPACE"] = "own"
    run(box, *jobs, release="nvrtc12")
    assert run(box, *jobs, release="nvrtc12", env=RECORD).compiles == 0
    other = with_recordings_only(box)
    (other.root / "vendors/driver.icd").unlink()
    assert tally(warm(other, cwd=other.home)) == {"compiled": 5}
    assert tally(warm(other, cwd=other.home)) == {"cached": 5}
    assert compiles(other, *jobs, env={"CLKILN_NAMESPACE": "own"}) == 0
    assert other.clkiln("verify", "--json").json()["damaged"] == []


@pytest.mark.parametrize(
    "form", [["-arch=sm_{}"], ["--gpu-architecture=compute_{}"], ["-arch", "sm_{}"]]
)
def test_code_that_was_warmed_for_another_architecture_equals_a_compile_for_it(box, form):
    def job(number):
        options = [word.format(number) for word in form]
        return {"source": KERNEL, "options": ["-DVALUE=__CUDA_ARCH__", *options]}

    run(box, job(90), env=RECORD)
    other = with_recordings_only(box)
    assert tally(warm(other, "--arch", "sm_80", "--arch=SM_100")) == {"compiled": 2}
    assert [compiles(other, job(number)) for number in [80, 100, 90]] == [0, 0, 1]


def test_recorded_suffix_stays_for_its_own_architecture(box):
    job = {"source": KERNEL, "options": ["-DVALUE=1", "-arch=sm_90a"]}
    run(box, job, env=RECORD)
    assert tally(warm(box, "--arch=sm_90", "--arch=sm_80")) == {"compiled": 1, "cached": 1}


def test_each_state_of_the_headers_is_warmed(box):
    jobs = [from_folder(box.write(f"{n}/h.h", f"#define VALUE {n}").parent) for n in [1, 2]]
    run(box, *jobs, *jobs, release="nvrtc12", env=RECORD)
    assert (tally(warm(box)), compiles(box, *jobs)) == ({"compiled": 2}, 0)


def test_project_s_own_cub_is_not_taken_for_the_toolkit_s(box):
    own = box.write("third_party/include/cub/version.cuh", "#define VALUE 3").parents[1]
    job = {"source": f"#include <cub/version.cuh>\n{KERNEL}", "options": [f"-I{own}"]}
    run(box, job, release="nvrtc12", env=RECORD)
    assert (tally(warm(box)), compiles(box, job)) == ({"compiled": 1}, 0)


def test_recorded_headers_stand_in_where_only_some_have_gone(box):
    folder = box.write("inc/h.h", '#include "generated.h"').parent
    generated = box.write("inc/generated.h", "#define VALUE 1")
    run(box, from_folder(folder), release="nvrtc12", env=RECORD)
    generated.unlink()
    assert tally(warm(box)) == {"compiled": 1}
    generated.write_text("#define VALUE 1")
    assert compiles(box, from_folder(folder)) == 0


def test_nvrtc_among_the_user_s_own_packages_is_found(box):
    run(box, PLAIN, release="nvrtc12", env=RECORD)
    packages = box.run("python3", "-m", "site", "--user-site", cached=False, status=None).stdout
    wheel = Path(packages.strip()) / "nvidia/cu13"
    wheel.mkdir(parents=True)
    (wheel / "lib").symlink_to(nvrtc.library("nvrtc13").parent)
    assert tally(warm(box, env={"LD_LIBRARY_PATH": None})) == {"compiled": 1}
    assert compiles(box, PLAIN) == 0


def test_bad_architectures_are_named(box):
    run(box, PLAIN, env=RECORD)
    assert "write one such as sm_80" in warm(box, "--arch", "80", status=2).stderr
    assert "--gpu-architecture" in warm(box, "--arch", "sm_11", status=1).stderr
    off = warm(box, "--arch", "sm_80", env={"CLKILN_NVRTC": "off"}, status=1)
    assert "--arch is for NVRTC" in off.stderr


def test_headers_are_followed_where_they_have_changed_or_moved(box):
    old = box.write("old/lib/python3.11/site-packages/pack/include/h.h", "#define VALUE 1\n")
    new = box.write("new/lib/python3.12/site-packages/pack/include/h.h", "#define VALUE 2\n")
    own = box.write("checkout/headers/h.h", "#define VALUE 3\n")
    jobs = [from_folder(old.parent), with_options(from_folder(own.parent), "-DOWN")]
    run(box, *jobs, env=RECORD)
    own.write_text("#define VALUE 4\n")
    assert tally(warm(box, env={"VIRTUAL_ENV": box.work / "new"})) == {"compiled": 2}
    assert compiles(box, from_folder(new.parent), jobs[1]) == 0

    moved = (box.work / "checkout").rename(box.work / "second") / "headers"
    (moved / "h.h").write_text("#define VALUE 5\n")
    assert tally(warm(box, cwd=moved.parent)) == {"compiled": 1, "cached": 1}
    assert compiles(box, with_options(from_folder(moved), "-DOWN")) == 0


def test_toolkit_s_headers_are_those_of_the_nvrtc_that_warms(box):
    def job(toolkit):
        return {"source": CUB, "options": [f"-I{toolkit}", f"-I{toolkit}/cccl"]}

    toolkit = nvrtc.toolkit_headers("nvrtc13")[0]
    earlier = shutil.copytree(toolkit, box.work / "cuda-old/include")
    edited = next(earlier.rglob("block_reduce.cuh"))
    edited.write_text(edited.read_text() + "\n// as it was\n")
    run(box, job(earlier), env=RECORD)
    assert tally(warm(box)) == {"compiled": 1}
    assert compiles(box, job(toolkit)) == 0


def test_recorded_headers_stand_in_unless_their_paths_matter_or_they_do_not_suffice(box):
    box.write("inc/h.h", '#include "../beside.h"\n__device__ void f() { int idle; }')
    box.write("beside.h", '#if __CUDA_ARCH__ == 900\n#include "more.h"\n#endif\n#define VALUE 1')
    box.write("asserting/h.h", "__device__ int f() { assert(0); return 1; }\n#define VALUE f()")
    movable = [from_folder(box.work / "inc"), with_options(from_folder("inc"), "-DRELATIVE")]
    pinned = [with_options(from_folder(box.work / "asserting"), "-DA"), with_options(PLAIN, "-G")]
    run(box, *movable, *pinned, env=RECORD)
    other = with_recordings_only(box)
    away = box.work.rename(box.work.with_name("away"))
    first, second = warm(other, cwd=other.home), warm(other, "--arch=sm_90", cwd=other.home)
    away.rename(box.work)
    assert (tally(first), tally(second)) == ({"compiled": 2, "skipped": 2}, {"skipped": 4})
    assert "their paths are in the code" in first.stderr and "working folder" in first.stderr
    assert "the recorded ones do not suffice" in second.stderr
    assert (len(other.entries()), compiles(other, *movable)) == (2, 0)


def test_variable_that_the_application_sets_for_itself_must_be_given(box):
    setting = "import os, runpy, sys; os.environ['NVRTC_APPEND_FLAGS'] = '-DX'; del sys.argv[0]"
    code = f"{setting}; runpy.run_path(sys.argv[0], run_name='__main__')"
    python, _, *rest = nvrtc.client(nvrtc.library("nvrtc13"), PLAIN)
    box.run(python, "-Bc", code, *rest, env=RECORD)
    other = with_recordings_only(box)
    assert "sets NVRTC_APPEND_FLAGS for itself" in warm(other).stderr
    assert tally(warm(other, env={"NVRTC_APPEND_FLAGS": "-DX"})) == {"compiled": 1}
    assert nvrtc.run(other, python, "-Bc", code, *rest).compiles == 0


def test_recordings_are_skipped_or_left_out_where_their_compiler_is(box):
    run(box, PLAIN, env=RECORD)
    box.probe(env=RECORD)
    assert tally(warm(box)) == {"cached": 2}
    assert tally(warm(box, "--device", "nvrtc")) == {"cached": 1}
    assert tally(warm(box, env={"CLKILN_NVRTC": "off"})) == {"cached": 1, "skipped": 1}
    (box.root / "vendors/driver.icd").unlink()
    assert "there is no OpenCL device" in warm(box).stderr


def test_cupy_is_warmed_from_a_remote_by_a_host_that_has_only_the_keys(box):
    prefix = nvrtc.prefix("nvrtc13")
    fleet = Fleet(box, f"file://{box.root}/remote", {"CONDA_PREFIX": prefix})
    command = [prefix / "bin/python", "-Bc", CUPY]
    cold = nvrtc.run(fleet.writer(CLKILN_SHARE_RECORDINGS=1, **RECORD), *command)
    remove_entries(box.root / "remote")
    assert tally(fleet.writer().clkiln("warm", "--json")) == {"compiled": 1}
    hit = nvrtc.run(fleet.reader(), *command)
    assert (cold.compiles, hit.compiles, hit.run.stdout) == (1, 0, cold.run.stdout)


@pytest.mark.parametrize("change", ["release", "header"])
def test_host_compiles_ahead_from_a_remote_s_recordings(box, change):
    """The application stands still before each later program, until workers have stored all."""
    jobs = [with_options(INCLUDING, f"-DN={number}") for number in range(8)]
    fleet = Fleet(box, f"file://{box.root}/remote")
    writer, reader = fleet.writer(CLKILN_SHARE_RECORDINGS=1, **RECORD), fleet.reader()
    writer.write("inc/h.h", "#define VALUE 1")
    run(writer, *jobs, release="nvrtc12" if change == "release" else "nvrtc13")
    reader.write("inc/h.h", "#define VALUE 1" if change == "release" else "#define VALUE 2")

    def until(condition):
        return {"before": f"import glob, json, time\nwhile not {condition}: time.sleep(0.05)"}

    stats = f"json.load(os.popen('{reader.command} stats --json'))"
    # On one core nothing is compiled ahead. So the order is here before any guess, and no build
    # waits for a worker: on a busy machine that would end the guesses.
    has_order = jobs[0] | until(f"glob.glob('{reader.cache}/v1/??/*.order')")
    one_core = {min(os.sched_getaffinity(0))}
    run(reader, jobs[0], has_order, preexec_fn=lambda: os.sched_setaffinity(0, one_core))
    jobs[2] |= until(f"{stats}['ahead']['compiled'] >= 6")
    ahead = run(reader, *jobs)
    assert ahead.answers == run(reader, *jobs, cached=False).answers
    assert reader.stats()["misses"] <= 2


def test_sample_of_version_4_is_warmed(box):
    box.probe()
    (box.cache / "v1/00").mkdir(exist_ok=True)
    sample = REPOSITORY / "tests/samples/v4.nvrtc-recording"
    shutil.copy(sample, box.cache / "v1/00" / f"{'0' * 64}.recording")
    assert tally(warm(box)) == {"compiled": 1}
    box.write("inc/h.h", "#define VALUE 1\n")
    assert compiles(box, INCLUDING) == 0
