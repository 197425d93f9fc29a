#!/usr/bin/env python3
"""Compares the time that clkiln says it has saved a command with the time that it did save."""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[1]
OWN_CACHES = ["POCL_CACHE_DIR", "CUDA_CACHE_PATH", "CUPY_CACHE_DIR", "PYTORCH_KERNEL_CACHE_PATH"]


def seconds_of(command: list[str], own_caches: str, folder: Path) -> float:
    env = os.environ | dict.fromkeys(OWN_CACHES, own_caches) | {"CLKILN_DIR": str(folder / "kiln")}
    start = time.perf_counter()
    subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def compare(clkiln: str, command: list[str], repeats: int, folder: Path) -> None:
    report = folder / "report.json"
    cached = [clkiln, "run", "--no-wait", f"--report={report}", "--", *command]
    kept = [tempfile.mkdtemp(dir=folder) for _ in range(2)]
    seconds_of(command, kept[0], folder)
    for _ in range(2):
        seconds_of([clkiln, "run", "--wait", "--", *command], kept[1], folder)
    for state in ["empty", "full"]:
        rounds = []
        for _ in range(repeats):
            caches = kept if state == "full" else [tempfile.mkdtemp(dir=folder) for _ in kept]
            saved = seconds_of(command, caches[0], folder) - seconds_of(cached, caches[1], folder)
            rounds.append((saved, json.loads(report.read_text())["seconds_saved"]))
        measured, claimed = map(statistics.median, zip(*rounds, strict=True))
        print(f"own caches {state}: {claimed:.2f} s claimed, {measured:.2f} s measured")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clkiln", default=str(REPOSITORY / "build/release/bin/clkiln"))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("command", nargs="+")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        compare(arguments.clkiln, arguments.command, arguments.repeats, Path(folder))


if __name__ == "__main__":
    main()
