"""The log of JSON lines, the metrics and the timeline, as docs/monitoring.md shows them."""

import json
import re
import socket

import pytest
from harness import CLKILN, POSE_AS_POCL, PROBE, kernel, nvrtc, require_program
from harness.fleet import Fleet, patient
from test_manual import page, sections, shell_blocks

ODD = 'a"b\\c\nd\x1b[31m\udcff'


def blocks_under(heading):
    return shell_blocks(sections(page("docs/monitoring.md"))[heading])


def shell(box, lines):
    path = {"PATH": f"{CLKILN.parent}:{box.env['PATH']}"}
    return box.run("sh", "-ec", lines, cached=False, env=path)


def test_logs_of_ten_runners_give_the_rate_the_saving_and_the_costliest_misses(box, front):
    logging, query = blocks_under("A fleet's log")
    fleet = Fleet(
        box, patient(f"file://{box.root}/remote"), POSE_AS_POCL | {"FAKECL_ON_COMPILE": "work:100"}
    )
    (box.work / "logs").mkdir()
    explained, saved = [], 0
    for number in range(10):
        runner = fleet.writer()
        words = " ".join(f"'{word}'" for word in front.command(runner, 2, 1 + number // 5))
        runner.write("tests", f"#!/bin/sh\nexec {words}\n").chmod(0o755)
        shell(runner, logging)
        (runner.work / "clkiln.jsonl").rename(box.work / f"logs/{number}.jsonl")
        explained += runner.clkiln("explain", "--json").json()["builds"]
        saved += runner.stats()["seconds_saved"]
    found = shell(box, query).json()
    assert (found["hit_rate"], found["seconds_saved"]) == (0.8, pytest.approx(saved))
    assert saved > 0
    times = [each["seconds"] for each in found["costliest_misses"]]
    misses = [each["seconds"] for each in explained if each["outcome"] == "miss"]
    assert (times, sum(times)) == (sorted(times, reverse=True), pytest.approx(sum(misses)))
    assert {each["cause"] for each in found["costliest_misses"]} == {"new", "changed"}
    logged = json.loads((box.work / "logs/0.jsonl").read_text().splitlines()[0])
    assert (logged, logged["host"]) == (explained[0], socket.gethostname())
    assert re.search(r"\d", logged["compiler"])


def test_every_line_of_the_json_log_is_an_object_whatever_goes_wrong(box):
    bad = {"CLKILN_MAX_SIZE": "lots", "CLKILN_REMOTE": f"redis+unix://{box.root}/none"}
    box.probe(
        env={"CLKILN_LOG": "log", "CLKILN_LOG_FORMAT": "JSON", "CLKILN_TRUST_REMOTE": 1} | bad
    )
    lines = [json.loads(line) for line in (box.work / "log").read_text().splitlines()]
    assert {line["outcome"] for line in lines} == {"miss", "error"}
    assert len({tuple(line) for line in lines}) == 1


@pytest.mark.wide
def test_metrics_pass_prometheus_s_own_check(box):
    box.env["CLKILN_DIR"] = box.work / 'a"b\\c\udcff'
    box.write("time.cl", kernel("sizeof __DATE__"))
    box.probe("contexts=2", "build=kernel.cl", "build=time.cl")
    [lines] = blocks_under("Prometheus")
    shell(box, lines.replace("/var/lib/node_exporter", str(box.work)))
    text = (box.work / "clkiln.prom").read_text()
    box.run(require_program("promtool"), "check", "metrics", input=text, cached=False)
    assert re.search(r'^clkiln_hits_total{dir=".*",tier="memory"} 1$', text, re.M)
    assert re.search(r'^clkiln_bypasses_total{dir=".*",reason="time-macro"} 2$', text, re.M)
    for name in re.findall(r"^# TYPE clkiln_(\w+)", text, re.M):
        assert f"`{name}`" in page("docs/monitoring.md")


def test_timeline_has_each_process_s_steps_and_the_helper_s_work(box, front):
    fleet = Fleet(box, patient(f"file://{box.root}/remote"), {"FAKECL_ON_COMPILE": 300})
    writer = fleet.writer()
    writer.run("sh", "-c", '"$@" & "$@"; wait', "sh", *front.command(writer, 2))
    [lines] = blocks_under("A run's timeline")
    shell(writer, lines)
    events = json.loads((writer.work / "trace.json").read_text())["traceEvents"]
    slices = [each for each in events if each["ph"] == "X"]
    assert sum(each["name"] == "process_name" for each in events) == 3
    assert {each["name"] for each in slices} >= {
        "miss: answer",
        "hit: answer",
        "compile",
        "fetch",
        "upload",
    }
    for one in slices:
        for other in (each for each in slices if each["tid"] == one["tid"]):
            assert not one["ts"] < other["ts"] < one["ts"] + one["dur"] < other["ts"] + other["dur"]


def test_odd_names_stay_text_in_every_output(box, front):
    if front.application == "probe":
        (box.work / ODD).symlink_to(PROBE)
        command = [box.work / ODD, "build=kernel.cl"]
    else:
        command = nvrtc.client(nvrtc.library("nvrtc12"), {"source": "int x = ;", "name": ODD})
    flags = ["--summary", "--report=report", "--log=log", "--log-format=json", "--wait"]
    texts = [box.run(*command, flags=flags).stderr, box.clkiln("explain", "--trace=trace").stdout]
    texts += [box.run(*command, flags=["--log=stderr"]).stderr]
    assert not any("\x1b" in text or "c\nd" in text for text in texts)
    for name in ["report", "log", "trace"]:
        content = json.loads((box.work / name).read_text(encoding="ascii"))
        assert json.dumps(ODD[:-1]).strip('"') in json.dumps(content), name
