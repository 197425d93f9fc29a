#!/usr/bin/env python3
"""Runs other people's OpenCL test suites with no cache, cold and warm, and compares how they end.

Each case runs in a process of its own. Each state starts on an empty driver cache. Results gather
in the work folder, so states can be run at different times and an interrupted run resumes. The
driver is the one that the environment selects.
"""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from collections import Counter
from pathlib import Path
from typing import NamedTuple

STATES = ("none", "cold", "warm")
PIGLIT = Path("/usr/lib", sysconfig.get_config_var("MULTIARCH") or "", "piglit", "bin")
CLBLAST_SAMPLE = ("xaxpy", "xcopy", "xnrm2", "xger")


class Case(NamedTuple):
    name: str
    command: list[str]
    folder: Path


def cts_cases(build: Path, suite: str) -> list[Case]:
    program = build / "test_conformance" / suite / f"test_{suite}"
    usage = subprocess.run([program, "--help"], capture_output=True, text=True, check=False).stdout
    names = usage.partition("Test names:")[2].split()
    return [Case(name, [str(program), name], program.parent) for name in names]


def cases_of(suite: str, cts: Path | None) -> list[Case]:
    if suite == "piglit":
        programs = sorted(PIGLIT.glob("cl-api-*"))
        wanted = [path for path in programs if re.search("program|kernel|compiler", path.name)]
        return [Case(path.name, [str(path)], PIGLIT) for path in wanted]
    if suite == "clblast":
        return [Case(name, [f"clblast_test_{name}"], Path.cwd()) for name in CLBLAST_SAMPLE]
    if cts is None:
        sys.exit(f"{suite} is part of OpenCL-CTS: name its build folder with --cts")
    return cts_cases(cts.resolve(), suite.removeprefix("cts-"))


def verdict(status: int, output: str) -> str:
    """What a case's end says, without the times and addresses that differ from run to run."""
    if status < 0 or status > 128:
        return "crash"
    if piglit := re.findall(r'^PIGLIT: \{"result": "(\w+)"', output, re.MULTILINE):
        return str(piglit[-1])
    if totals := re.findall(r"(\d+) test\(s\) (passed|skipped|failed)", output):
        kinds = ("passed", "skipped", "failed")
        return ", ".join(f"{sum(int(n) for n, k in totals if k == kind)} {kind}" for kind in kinds)
    if status != 0:
        return "fail"
    return "skip" if re.search(r"test not supported|Test skipped", output) else "pass"


def run_case(case: Case, prefix: list[str], env: dict[str, str], log: Path, limit: float) -> str:
    with log.open("wb") as output:
        process = subprocess.Popen(
            prefix + case.command,
            cwd=case.folder,
            env=env,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
        try:
            status = process.wait(limit)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            return "timeout"
    return verdict(status, log.read_text(errors="replace"))


def counters(clkiln: str, env: dict[str, str]) -> Counter[str]:
    stats = json.loads(subprocess.check_output([clkiln, "stats", "--json"], env=env))
    return Counter({name: stats[name] for name in ("hits", "misses", "bypassed", "errors")})


def run_state(args: argparse.Namespace, suite: str, state: str) -> None:
    folder: Path = args.work.resolve() / suite / state
    folder.mkdir(parents=True, exist_ok=True)
    env = os.environ | {
        "CLKILN_DIR": str(folder.parent / "cache"),
        "POCL_CACHE_DIR": str(folder / "driver-cache"),
    }
    cached = state != "none"
    prefix = [args.clkiln, "run", "--wait", "--"] if cached else []
    for case in cases_of(suite, args.cts):
        result = folder / f"{case.name}.json"
        if result.exists() or re.fullmatch(args.skip, case.name):
            continue
        before = counters(args.clkiln, env) if cached else Counter()
        start = time.monotonic()
        end = run_case(case, prefix, env, folder / f"{case.name}.log", args.timeout)
        seconds = round(time.monotonic() - start, 1)
        counted = counters(args.clkiln, env) - before if cached else Counter()
        result.write_text(json.dumps({"verdict": end, "seconds": seconds, "counters": counted}))
    shutil.rmtree(folder / "driver-cache", ignore_errors=True)


def report(folder: Path) -> bool:
    """Prints a suite's results. True if each case ended the same in every state that it ran in."""
    verdicts: dict[str, dict[str, str]] = {}
    for state in STATES:
        results = {p.stem: json.loads(p.read_text()) for p in (folder / state).glob("*.json")}
        for name, result in results.items():
            verdicts.setdefault(name, {})[state] = result["verdict"]
        ends = Counter(result["verdict"] for result in results.values())
        counted: Counter[str] = Counter()
        for result in results.values():
            counted.update(result["counters"])
        print(folder.name, state, dict(ends), dict(counted))
    differing = {name: ends for name, ends in verdicts.items() if len(set(ends.values())) > 1}
    for name, ends_by_state in sorted(differing.items()):
        print("  differs:", name, ends_by_state)
    return not differing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "suites", nargs="+", choices=("piglit", "clblast", "cts-compiler", "cts-api")
    )
    parser.add_argument("--work", type=Path, required=True, help="folder for results and caches")
    parser.add_argument("--cts", type=Path, help="build folder of OpenCL-CTS")
    parser.add_argument("--clkiln", default="clkiln", help="the command to test")
    parser.add_argument("--states", nargs="*", choices=STATES, default=STATES)
    parser.add_argument("--skip", default="", help="regular expression for cases to leave out")
    parser.add_argument("--timeout", type=float, default=600, help="seconds for one case")
    args = parser.parse_args()
    for suite in args.suites:
        for state in args.states:
            run_state(args, suite, state)
    agreed = [report(args.work / suite) for suite in args.suites]
    return 0 if all(agreed) else 1


if __name__ == "__main__":
    sys.exit(main())
