"""Sixteen applications are killed at random while eviction, clear, prune and verify run."""

import contextlib
import itertools
import json
import os
import random
import signal
import subprocess
import time

import pytest
from harness.faults import start_application

pytestmark = pytest.mark.wide

KILLS = int(os.environ.get("STRESS_KILLS", "60"))
DRIVER = os.environ.get("STRESS_DRIVER", "fake")
APPLICATIONS = 16
VARIANTS = 48
CHORES = [["clear"], ["prune", "--max-size=40K"], ["verify"], ["stats"]]


class Stress:
    def __init__(self, box):
        self.box = box
        self.dice = random.Random(5)
        self.numbers = itertools.count()
        self.kills = self.results = self.loads = self.chores = 0
        steps = [f"programs={VARIANTS}", "build=kernel.cl"]
        started = time.monotonic()
        self.expected = box.probe(*steps, cached=False).results
        # The longest, in seconds. It adapts, so that a few live to the end.
        self.lifetime = time.monotonic() - started
        self.applications = [self.start_application() for _ in range(APPLICATIONS)]
        self.chore = self.start_chore()

    def start_application(self):
        first = self.dice.randrange(VARIANTS // 2)
        steps = [f"variant={first}", f"programs={VARIANTS // 2}", "contexts=2", "build=kernel.cl"]
        death = f"die-in={int(self.dice.uniform(0, self.lifetime) * 1e6)}"
        steps = ["programs=0", "build=kernel.cl", death, *steps]  # It loads the driver first.
        output = self.box.root / f"control/output-{next(self.numbers)}"
        with output.open("w") as file:
            streams = {"stdin": subprocess.DEVNULL, "stdout": file, "stderr": subprocess.STDOUT}
            return start_application(self.box, *steps, **streams), output

    def start_chore(self):
        self.chores += 1
        return self.box.start(self.box.command, *CHORES[self.chores % len(CHORES)], cached=False)

    def judge(self, run, output):
        run.process.wait(timeout=180)
        *lines, _unfinished = output.read_text().split("\n")
        assert run.status in (0, -signal.SIGKILL), lines[-20:]
        for report in map(json.loads, lines):
            assert report["status"] == 0, report
            assert report["kernels"][0]["result"] == self.expected[report["variant"]], report
        assert run.status != 0 or len(lines) == VARIANTS
        self.kills += run.status != 0
        self.lifetime *= 1.02 if run.status != 0 else 0.85
        self.results += len(lines)
        self.loads += run.loads

    def kill_a_helper(self):
        known = {run.process.pid for run, _ in [*self.applications, (self.chore, None)]}
        if helpers := sorted(set(self.box.processes()) - known):
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.dice.choice(helpers), signal.SIGKILL)

    def replace_the_finished(self):
        for place, (run, output) in enumerate(self.applications):
            if run.process.poll() is not None:
                self.judge(run, output)
                self.applications[place] = self.start_application()
        if self.chore.process.poll() is not None:
            self.chore.finish()
            self.chore = self.start_chore()

    def finish(self):
        for application in self.applications:
            self.judge(*application)
        self.chore.finish()


@pytest.mark.drivers(DRIVER)
@pytest.mark.usefixtures("each_way_to_capture")
def test_kills_eviction_and_clear_give_no_wrong_result_failure_or_hang(box):
    box.env.update(FAKECL_PADDING=4000, FAKECL_ON_COMPILE=2)
    box.env.update(CLKILN_MAX_SIZE="100K", CLKILN_CAPTURE_DELAY="0s", CLKILN_LEASE_TIMEOUT="1 h")
    stress = Stress(box)
    while min(stress.kills, stress.results) < KILLS:
        time.sleep(0.02)
        stress.replace_the_finished()
        if stress.dice.random() < 0.05:
            stress.kill_a_helper()
    stress.finish()
    print({name: getattr(stress, name) for name in ["kills", "results", "loads", "chores"]})

    box.clkiln("verify", "--dry-run")
    box.clkiln("flush")
    box.probe(f"variant={VARIANTS}", "build=kernel.cl")
    assert box.probe(f"variant={VARIANTS}", "build=kernel.cl").compiles == 0
    assert box.stats()["bytes"] <= 100 * 1024
