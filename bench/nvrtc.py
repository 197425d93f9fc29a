#!/usr/bin/env python3
"""Times Python scripts that compile with NVRTC, as whole processes, and what the preloaded library
adds to the start of a program that has no NVRTC."""

import argparse
import json
import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

APPS = Path(__file__).resolve().parent / "apps"
Command = list[str | Path]


class Host:
    """The caches of CuPy, PyTorch and NVIDIA all lie in `home`, and clkiln's apart from it."""

    def __init__(self, clkiln: Path, folder: Path) -> None:
        self.clkiln, self.home, self.cache = clkiln, folder / "home", folder / "cache"
        others = ("CUDA_CACHE_", "CUPY_CACHE_", "PYTORCH_KERNEL_", "XDG_", "CLKILN_")
        self.env = {
            name: value for name, value in os.environ.items() if not name.startswith(others)
        }
        self.env |= {"HOME": str(self.home), "CLKILN_DIR": str(self.cache)}

    def empty(self, *folders: Path) -> None:
        for folder in folders:
            shutil.rmtree(folder, ignore_errors=True)
        (self.home / ".cache").mkdir(parents=True, exist_ok=True)

    def keep_recordings_only(self) -> None:
        self.empty(self.home)
        for entry in self.cache.rglob("*.entry"):
            entry.unlink()

    def run(self, command: Command) -> tuple[float, str]:
        start = time.monotonic()
        done = subprocess.run(command, env=self.env, check=True, stdout=subprocess.PIPE, text=True)
        return time.monotonic() - start, done.stdout

    def cached(self, command: Command, *flags: str) -> Command:
        return [self.clkiln, "run", "--wait", *flags, "--", *command]

    def seconds_in_nvrtc(self, field: str) -> float:
        builds = json.loads(self.run([self.clkiln, "explain", "--json"])[1])["builds"]
        return float(sum(build[field] for build in builds))


def one_round(host: Host, script: Command) -> dict[str, float]:
    seconds: dict[str, float] = {}
    outputs = set()

    def measure(column: str, command: Command) -> None:
        seconds[column], output = host.run(command)
        outputs.add(output)

    host.empty(host.home, host.cache)
    measure("no cache", script)
    measure("its own caches", script)
    # With no entry and in this mode clkiln only times each call, which NVRTC's own cache serves.
    host.empty(host.home / ".cache", host.home / ".cupy")
    host.run(host.cached(["true"]))
    host.run(host.cached(script, "--mode=read-only"))
    seconds["in NVRTC, its own cache"] = host.seconds_in_nvrtc("compile_seconds")
    host.empty(host.home, host.cache)
    measure("clkiln, first run", host.cached(script))
    seconds["in NVRTC, compiling"] = host.seconds_in_nvrtc("compile_seconds")
    host.empty(host.home)
    measure("clkiln alone", host.cached(script, "--fail-on-miss", "--fail-on-bypass"))
    seconds["in NVRTC, clkiln alone"] = host.seconds_in_nvrtc("seconds")
    host.empty(host.home, host.cache)
    measure("clkiln, recording", host.cached(script, "--record"))
    warming: Command = [host.clkiln, "warm", "--device=nvrtc"]
    for column, command in [("warm, in turn", [*warming, "--jobs=1"]), ("warm", warming)]:
        host.keep_recordings_only()
        seconds[column] = host.run(command)[0]
    measure("clkiln, warmed", host.cached(script, "--fail-on-miss", "--fail-on-bypass"))
    host.keep_recordings_only()
    measure("clkiln, compiling ahead", host.cached(script))
    if len(outputs) > 1:
        sys.exit(f"{script[-1]} gave different results: {outputs}")
    return seconds


def added_to_start(host: Host) -> float:
    words = shlex.split(host.run([host.clkiln, "env"])[1])
    sides = [host.env, host.env | dict(word.split("=", 1) for word in words if word != "export")]
    times: list[list[float]] = [[], []]
    for _ in range(300):
        for env, taken in zip(sides, times, strict=True):
            start = time.monotonic()
            subprocess.run(["true"], env=env, check=True)
            taken.append(time.monotonic() - start)
    return statistics.median(times[1]) - statistics.median(times[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    own = [APPS / "cupy_app.py", APPS / "torch_app.py"]
    parser.add_argument("scripts", nargs="*", type=Path, default=own)
    parser.add_argument("--build", type=Path, default=APPS.parents[1] / "build/release")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        host = Host(arguments.build / "bin/clkiln", Path(folder))
        print(f"a program without NVRTC starts {added_to_start(host) * 1000:.2f} ms later")
        for script in arguments.scripts:
            rounds = [one_round(host, [sys.executable, script]) for _ in range(arguments.repeats)]
            print(script.name)
            for column in rounds[0]:
                median = statistics.median(each[column] for each in rounds)
                print(f"  {column:24} {median:8.3f} s", flush=True)


if __name__ == "__main__":
    main()
