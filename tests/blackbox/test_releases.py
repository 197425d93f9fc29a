"""What each release stored still opens, and what was built against it still runs."""

import json
import re
import shutil
import subprocess

import pytest
from harness import BUILD, REPOSITORY
from harness.fleet import patient
from harness.releases import PROGRAMS, SAMPLES, build_all, reports


@pytest.fixture(params=sorted(path.name for path in SAMPLES.iterdir()))
def stored(request, box):
    """A copy of what a release stored, with the modes that git does not keep."""
    copy = shutil.copytree(SAMPLES / request.param, box.root / request.param)
    for path in [copy, *copy.rglob("*")]:
        path.chmod(0o700 if path.is_dir() else 0o600)
    box.env["CLKILN_TRUSTED_KEYS"] = copy / "fleet.key.pub"
    return copy


def take(box, stored, place):
    if place == "cache":
        shutil.copytree(stored / "cache", box.cache)
    elif place == "remote":
        box.env["CLKILN_REMOTE"] = patient(f"file://{stored}/remote")
    else:
        counts = box.clkiln("import", "--json", stored / "bundle").json()
        assert (counts["entries"], counts["recordings"]) == (PROGRAMS, PROGRAMS)


def test_reports_give_the_same_fields_and_figures(box, stored):
    def kept(before, after):
        """`after`, without the fields that are new."""
        if isinstance(before, dict):
            return {name: kept(value, after[name]) for name, value in before.items()}
        if isinstance(before, list):
            return [kept(*pair) for pair in zip(before, after, strict=True)]
        return after

    take(box, stored, "cache")
    before = json.loads((stored / "reports.json").read_text())
    assert (before["stats"]["misses"], before["stats"]["hits"]) == (PROGRAMS, PROGRAMS)
    assert kept(before, reports(box)) == before


@pytest.mark.parametrize("place", ["cache", "bundle"])
def test_entries_open_and_are_evicted_but_do_not_leave_the_host(box, stored, place):
    take(box, stored, place)
    verified = box.clkiln("verify", "--dry-run", "--json").json()
    assert (verified["checked"] >= 2 * PROGRAMS, verified["damaged"]) == (True, [])
    assert len(box.clkiln("list", "--json").json()) == PROGRAMS
    assert all("Kernels" in box.clkiln("show", entry.stem).stdout for entry in box.entries())
    signing = f"--signing-key={stored}/fleet.key"
    assert box.clkiln("export", "--json", signing, "bundle").json()["entries"] == 0
    box.clkiln("prune", "--max-size=1")
    assert box.entries() == []


@pytest.mark.parametrize("place", ["cache", "remote", "bundle"])
def test_no_entry_hits_since_any_may_be_wrong(box, stored, place):
    take(box, stored, place)
    # As they were made: with no layer below, which would be a miss by itself.
    run = build_all(box, env={"OPENCL_LAYERS": None, "FAKECL_ON_COMPILE": "fail"})
    assert {report["status"] != 0 for report in run.reports} == {True}


@pytest.mark.parametrize("place", ["cache", "bundle"])
@pytest.mark.drivers("fake", "intel")
def test_recordings_are_warmed_though_their_headers_have_gone(box, stored, place):
    take(box, stored, place)
    counts = box.clkiln("warm", "--json").json()
    assert (counts["compiled"] + counts["cached"], counts["problems"]) == (PROGRAMS, [])
    warm = build_all(box)
    assert (warm.compiles, warm.results) == (0, build_all(box, cached=False).results)


def test_pending_tasks_are_dropped_with_no_error(box, stored):
    box.probe()
    shutil.copytree(stored / "pending", box.cache / "v1/pending", dirs_exist_ok=True)
    assert {task.suffix for task in box.cache.glob("v1/pending/*")} == {".capture", ".upload"}
    assert box.clkiln("verify", "--dry-run", "--json").json()["damaged"] == []
    assert box.clkiln("flush").stderr == ""
    assert (box.stats()["pending"], box.stats()["errors"]) == (0, 0)


def test_keys_still_sign(box, stored):
    box.env["CLKILN_REMOTE"] = patient(f"file://{stored}/remote")
    box.probe(env={"CLKILN_SIGNING_KEY": stored / "fleet.key"})
    shutil.rmtree(box.cache)
    assert box.probe().compiles == 0


def test_settings_file_gives_the_same_values_and_its_base_dir_is_no_mistake(box, stored):
    before = json.loads((stored / "config.json").read_text())
    assert before.pop("base_dir") in (stored / "config.toml").read_text()
    run = box.clkiln(
        "config",
        "--json",
        env={"CLKILN_CONFIG": stored / "config.toml", "CLKILN_TRUSTED_KEYS": None},
    )
    assert ({name: run.json()[name]["value"] for name in before}, run.stderr) == (before, "")


@pytest.mark.drivers("intel")
def test_programs_that_were_built_against_it_run_on_todays_library_and_hit(box, stored):
    archive = subprocess.run(
        ["git", "archive", stored.name, "include", "examples"], cwd=REPOSITORY, capture_output=True
    )
    assert archive.returncode == 0, f"{archive.stderr}; a shallow clone lacks the release"
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=box.work, check=True)
    [library] = BUILD.glob("lib*/libclkiln.so")
    linking = ["-Iinclude", library, f"-Wl,-rpath,{library.parent}", "-lOpenCL", "-o", "example"]

    # One in C, and one in C++ that uses names, defines, a writer and a fill.
    for compiler, name in [(["cc"], "one_call.c"), (["c++", "-std=c++20"], "tuned_routines.cpp")]:
        subprocess.run([*compiler, f"examples/{name}", *linking], cwd=box.work, check=True)
        cold, warm = (box.run("./example", cached=False) for _ in range(2))
        assert cold.compiles + cold.helper_compiles > 0
        assert (warm.compiles, warm.helper_compiles) == (0, 0)
        checks = [re.findall(r"^\d+$|ok: .*", run.stdout, re.M) for run in (cold, warm)]
        assert checks[0] == checks[1] != []
