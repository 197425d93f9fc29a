"""What a run says of itself: its summary, its report, its gates and its warnings."""

import json
import os
import re
import shutil
import sys

import pytest
from harness import CLKILN, PROBE, kernel
from harness.faults import in_namespaces
from harness.fleet import Fleet, patient
from harness.nvrtc import APPS
from harness.web import Answer, web

GATES = ["--fail-on-miss", "--fail-on-bypass"]


def report_of(box, *command, flags=(), **how):
    run = box.run(*command, flags=["--wait", "--report=report.json", *flags], **how)
    return run, json.loads((box.work / "report.json").read_text())


def builds(box, *flags, **how):
    return box.clkiln("explain", "--json", *flags, **how).json()["builds"]


def test_summary_and_report_are_of_that_run_alone(box, front):
    front.run(box, 2)
    run, report = report_of(box, *front.command(box, 3), flags=["--summary"])
    [line] = run.stderr.splitlines()
    assert line.startswith("clkiln: 2 hits, 1 miss; ") and line.endswith(" saved")
    assert (report["hits"], report["misses"], report["problems"]) == (2, 1, [])
    assert report["builds"] == builds(box)
    assert report.keys() >= box.stats().keys() - {"since"}
    assert {each["application"] for each in report["builds"]} == {front.application}


@pytest.mark.parametrize("kept", ["", 'OPENCL_LAYERS="$OPENCL_LAYERS"'])
def test_run_whose_variables_were_stripped_fails_its_gate_and_names_them(box, front, kept):
    front.run(box)
    tox = f'exec env -i HOME="$HOME" OCL_ICD_VENDORS="$OCL_ICD_VENDORS" {kept} "$@"'
    command = ["sh", "-c", tox, "tox", *front.command(box)]
    run, report = report_of(box, *command, flags=GATES, status=1)
    for words in ["no build was seen", "OPENCL_LAYERS", "LD_PRELOAD", "CLKILN_*"]:
        assert words in run.stderr and words in report["problems"][0]
    assert "no build was seen" in box.run(*command, flags=["--summary"]).stderr


def test_report_that_cannot_be_written_is_refused_before_the_command_runs(box):
    run = box.run("touch", "ran", flags=["--report=kernel.cl/report"], status=1)
    assert ("kernel.cl" in run.stderr, (box.work / "ran").exists()) == (True, False)


def test_run_that_waits_says_in_one_line_what_a_remote_did_wrong(box, front):
    with web(lambda request: Answer(405) if request.method == "PUT" else None) as server:
        fleet = Fleet(box, patient(server.url()))
        [line] = front.run(fleet.writer(), 3).stderr.splitlines()
        assert "405" in line
        server.intercept = lambda _: None
        box.clkiln("keygen", "stranger.key")
        assert (
            front.run(fleet.machine(CLKILN_SIGNING_KEY=box.work / "stranger.key"), 3).stderr == ""
        )
        [line] = front.run(fleet.reader(), 3).stderr.splitlines()
        assert "trusted_keys" in line or "not trusted" in line


def test_new_runner_learns_from_the_remote_what_has_changed(box, front):
    fleet = Fleet(box, patient(f"file://{box.root}/remote"))
    front.run(fleet.writer())
    edited, upgraded = fleet.reader(), fleet.reader()
    front.upgrade(upgraded)
    front.run(edited, value=2)
    front.run(upgraded)
    [[header], [driver]] = builds(edited), builds(upgraded)
    assert "h.h" in " ".join(header["findings"])
    assert {"driver version", "compiler"} & {each["field"] for each in driver["differences"]}


def test_what_was_fetched_ahead_counts_as_from_the_remote_once(box, front):
    fleet = Fleet(box, patient(f"file://{box.root}/remote"))
    front.run(fleet.writer(), 7)
    reader = fleet.reader()
    tiers = [report_of(reader, *front.command(reader, 7))[1]["hits_by_tier"] for _ in "12"]
    assert [(each["remote"], each["disk"]) for each in tiers] == [(7, 0), (0, 7)]


def test_image_whose_cache_folder_cannot_be_made_hits_with_no_warning(box, front):
    fleet = Fleet(box, f"file://{box.root}/remote")
    front.run(fleet.writer())
    image = fleet.reader(CLKILN_REMOTE=f"{fleet.url}?read-only", CLKILN_DIR="/proc/none/cache")
    assert front.run(image).stderr == ""
    assert report_of(image, *front.command(image))[1]["hits_by_tier"]["remote"] == 1


@pytest.mark.parametrize("command", ["clear", "stats", "list", "verify", "prune"])
def test_command_for_the_local_cache_refuses_a_remote(box, command):
    box.probe()
    run = box.clkiln(command, "--remote", f"file://{box.root}/remote", status=2)
    assert ("--remote" in run.stderr, run.stdout, len(box.entries())) == (True, "", 1)


def test_job_that_shares_a_cache_is_shown_its_own_run(box, front):
    jobs = [{"CI_JOB_ID": number} for number in [1, 2]]
    for programs, job in enumerate(jobs, 1):
        front.run(box, programs, env=job)
    first, second = (builds(box, env=job) for job in jobs)
    assert (len(first), len(second)) == (1, 2)
    assert builds(box, "--run", second[0]["run"][:6], env=jobs[0]) == second
    assert [each["outcome"] for each in builds(box, "--misses", env=jobs[1])] == ["miss"]
    assert "no run on record" in box.clkiln("explain", "--run=x", status=1).stderr


def test_tuner_s_run_is_explained_on_one_screen(box):
    box.probe("print=0", "programs=300", "build=kernel.cl")
    lengths = [box.clkiln("explain", *flag).stdout.count("\n") for flag in [[], ["--misses"]]]
    assert lengths[0] < 25 and lengths[1] > 300


def test_no_advice_is_to_do_what_the_run_did(box):
    for number in range(4):
        box.write("kernel.cl", kernel(number))
        box.probe(flags=["--wait", "--record"])
    assert "--record" not in box.clkiln("explain").stdout


@pytest.mark.drivers("pocl")
def test_second_process_of_a_run_that_waits_is_not_told_to_wait(box):
    box.run("sh", "-c", '"$0" build=kernel.cl; "$0" build=kernel.cl', PROBE)
    assert "--wait" not in box.clkiln("explain").stdout


@pytest.mark.drivers("pocl")
def test_hit_saves_time_only_where_the_driver_s_own_cache_would_not_have_served(box):
    [miss] = report_of(box, PROBE, "build=kernel.cl")[1]["builds"]
    kept = report_of(box, PROBE, "build=kernel.cl")[1]
    box.empty_driver_cache()
    emptied = report_of(box, "sh", "-c", '"$0" build=kernel.cl; "$0" build=kernel.cl', PROBE)[1]
    first, second = (each["seconds_saved"] for each in emptied["builds"])
    assert (kept["hits"], kept["seconds_saved"], second) == (1, 0, 0)
    assert 0 < first < miss["compile_seconds"] and first <= emptied["seconds_saved"]


@pytest.mark.drivers("rusticl")
def test_mesa_s_cache_is_found_in_the_account_s_home_where_home_is_another(box):
    box.write("passwd", f"root:x:0:0::{box.work}/account:/bin/sh\n")
    (box.work / "account").mkdir()
    lines = 'mount --bind passwd /etc/passwd && exec "$0" build=kernel.cl'
    command = [*in_namespaces("--mount"), "sh", "-c", lines, PROBE]
    box.env.pop("MESA_SHADER_CACHE_DIR")
    kept = [report_of(box, *command)[1] for _ in range(2)][1]
    shutil.rmtree(box.work / "account/.cache/mesa_shader_cache")
    emptied = report_of(box, *command)[1]
    assert (kept["hits"], kept["seconds_saved"]) == (1, 0)
    assert emptied["seconds_saved"] > 0


@pytest.mark.parametrize(
    ("words", "name"),
    [(["-B", "-W", "ignore", "dir/app.py"], "app.py"), (["-Bm", "dir.app"], "dir.app")],
)
def test_python_s_application_is_its_script_or_module(box, front, words, name):
    box.write(
        "dir/app.py",
        "import runpy, sys\nsys.argv.pop(0)\nrunpy.run_path(sys.argv[0], run_name='__main__')\n",
    )
    command = front.command(box)
    rest = (
        command[2:]
        if command[0] == sys.executable
        else [APPS / "one_program.py", "kernel.cl", "build::-Iinc"]
    )
    box.run(sys.executable, *words, *rest, env={"PYTHONPATH": APPS})
    assert {each["application"] for each in builds(box)} == {name}


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_worker_of_multiprocessing_belongs_to_its_script(box, method):
    box.write(
        "job/__main__.py",
        "import multiprocessing\n"
        "def work():\n"
        "    import raw_opencl as cl\n"
        "    program = cl.Session().program(b'kernel void k() {}')\n"
        "    cl.call('clBuildProgram', program, 0, None, None, None, None)\n"
        "if __name__ == '__main__':\n"
        f"    multiprocessing.get_context({method!r}).Process(target=work).start()\n",
    )
    box.run(sys.executable, "-B", "job/__main__.py", env={"PYTHONPATH": APPS})
    assert [each["application"] for each in builds(box)] == ["job"]


def test_gate_names_the_inner_run_that_missed(box):
    run = box.run(CLKILN, "run", "--", PROBE, "build=kernel.cl", flags=GATES, status=1)
    [words] = re.findall("clkiln (explain.*) says why", run.stderr)
    assert "--run" in words
    assert [each["outcome"] for each in builds(box, *words.split()[1:])] == ["miss"]


def test_compile_time_leaves_out_the_wait_for_a_core(box):
    core = ["taskset", "--cpu-list", str(min(os.sched_getaffinity(0)))]
    crowd = 'for n in 1 2 3 4 5 6; do "$0" options=-DN=$n build=kernel.cl & done; wait'
    box.run(*core, "sh", "-c", crowd, PROBE, env={"FAKECL_ON_COMPILE": "work:100"})
    compiling, waiting = (
        sum(each[name] for each in builds(box)) for name in ["compile_seconds", "seconds"]
    )
    assert 0.5 < compiling < waiting / 2


@pytest.mark.drivers("pocl", "intel")
def test_compiler_s_start_is_saved_once_in_a_process_and_not_if_it_misses(box):
    steps = [[f"options=-DVARIANT={number}", "launch=0", "build=kernel.cl"] for number in range(3)]
    for alone in steps[:2]:
        box.probe(*alone)
    box.empty_driver_cache()
    report = report_of(box, PROBE, *steps[0], *steps[1], *steps[2])[1]
    first, second, miss = (each["seconds_saved"] for each in report["builds"])
    # Up to a second of each compile counts as the start.
    assert first > 0 and miss == -min(first, 1)
    assert second <= max(0, report["builds"][1]["compile_seconds"] - 1)
    assert report["seconds_saved"] <= first + second + miss + 1e-6


def test_gate_sees_a_process_that_cannot_reach_the_run_s_own_journal(box):
    box.probe()
    script = '"$0" build=kernel.cl; CLKILN_RUN_JOURNAL=/none "$0" options=-DV build=kernel.cl'
    report = report_of(box, "sh", "-c", script, PROBE, flags=GATES, status=1)[1]
    assert (report["hits"], report["misses"]) == (1, 1)


def test_explain_after_a_run_that_saw_no_build_shows_that_run(box):
    box.probe()
    report = report_of(box, "true")[1]
    for flags in [[], ["--run", report["run"]]]:
        assert "no build was seen" in box.clkiln("explain", *flags).stdout
    assert box.stats()["errors"] == 0


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--dir=kernel.cl/cache", "nothing is cached"),
        ("--remote=file:///none", "trusted_keys"),
        ("--log=kernel.cl/log", "nothing is logged"),
        ("--mode=off", "mode is off"),
    ],
)
def test_report_has_the_problems_that_were_there_from_the_start(box, flag, words):
    report = report_of(box, PROBE, "build=kernel.cl", flags=[flag])[1]
    assert words in report["problems"][0]


def test_report_is_written_through_a_symlink(box):
    (box.work / "report.json").symlink_to(box.write("elsewhere.json", ""))
    assert report_of(box, PROBE, "build=kernel.cl")[1]["misses"] == 1
    assert (box.work / "report.json").is_symlink()
    box.run("true", flags=["--report=-"], status=2)
