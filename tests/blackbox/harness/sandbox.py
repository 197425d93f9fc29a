"""A machine of one's own: home, cache, driver and driver cache in one scratch folder."""

import itertools
import os
import shutil
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from . import drivers, processes
from .locations import CLKILN, COUNTER, PROBE
from .runs import Run

Word = str | Path
Variables = Mapping[str, object]

_INHERITED = ["PATH", "QEMU_LD_PREFIX"]
_INHERITED += ["ASAN_OPTIONS", "LSAN_OPTIONS", "UBSAN_OPTIONS", "TSAN_OPTIONS"]


def kernel(value: object = "42 + VARIANT", before: str = "") -> str:
    """A source for the probe. On a real driver its result is `value`."""
    return (
        f"{before}\n#ifndef VARIANT\n#define VARIANT 0\n#endif\n"
        f"kernel void answer(global uint* out) {{ out[get_global_id(0)] = {value}; }}\n"
    )


class Sandbox:
    def __init__(self, root: Path, driver: str = "fake") -> None:
        self.root = root
        self.home = root / "home"
        self.work = root / "work"
        self.cache = self.home / ".cache/clkiln"
        self.driver_cache = root / "driver-cache"
        self.command = CLKILN
        self.runs: list[Run] = []
        self._numbers = itertools.count()
        self._others: list[Sandbox] = []
        for name in ["home", "work", "driver-cache", "tmp", "vendors", "control"]:
            (root / name).mkdir(parents=True)
        self.env: dict[str, object] = {
            **{name: os.environ[name] for name in _INHERITED if name in os.environ},
            **drivers.cache_variables(self.driver_cache),
            "HOME": self.home,
            "TMPDIR": root / "tmp",
            "LC_ALL": "C.UTF-8",
            "OCL_ICD_VENDORS": root / "vendors",
        }
        self.driver = driver
        self.use_driver(driver)
        self.write("kernel.cl", kernel())
        processes.adopt_orphans()

    def use_driver(self, name: str) -> None:
        """Makes `name` the only driver."""
        (self.root / "vendors/driver.icd").write_text(drivers.library(name) + "\n")
        for variable in drivers.variables(self.driver):
            self.env.pop(variable, None)
        self.env.update(drivers.variables(name))
        # clkiln adds its layer after these, which puts the counter next to the driver.
        self.env["OPENCL_LAYERS"] = ":".join(map(str, [*drivers.layers(name), COUNTER]))
        self.driver = name

    def another_machine(self, driver: str | None = None) -> "Sandbox":
        """A fresh sandbox that ends with this one."""
        other = Sandbox(self.root / f"machine-{next(self._numbers)}", driver or self.driver)
        self._others.append(other)
        return other

    def write(self, name: Word, content: str | bytes) -> Path:
        """Writes a file, byte for byte, relative to the working folder."""
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def gate(self) -> processes.Gate:
        return processes.Gate(self.root / f"control/gate-{next(self._numbers)}")

    def empty_driver_cache(self) -> None:
        shutil.rmtree(self.driver_cache)
        self.driver_cache.mkdir()

    def start(
        self,
        *command: Word,
        cached: bool = True,
        flags: Sequence[Word] = ("--wait",),
        env: Variables | None = None,
        **popen: Any,
    ) -> Run:
        """Starts a command, under `clkiln run FLAGS` if `cached`. None in `env` unsets a name."""
        counter_file = self.root / f"control/calls-{next(self._numbers)}"
        variables = {**self.env, "COMPILE_COUNTER_FILE": counter_file, **(env or {})}
        prefix: list[Word] = [self.command, "run", *flags, "--"] if cached else []
        streams = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        process = subprocess.Popen(
            [str(word) for word in [*drivers.launcher(self.driver), *prefix, *command]],
            env={name: str(value) for name, value in variables.items() if value is not None},
            encoding="utf-8",
            errors="surrogateescape",
            **{"cwd": self.work, "start_new_session": True, **streams, **popen},
        )
        self.runs.append(Run(process, counter_file))
        return self.runs[-1]

    def run(self, *command: Word, status: int | None = 0, input: str = "", **how: Any) -> Run:
        """Starts a command and waits for it to end with `status`."""
        return self.start(*command, **how).finish(status, input)

    def probe(self, *steps: str, **how: Any) -> Run:
        """Runs the probe; with no steps it builds kernel.cl."""
        return self.run(PROBE, *(steps or ["build=kernel.cl"]), **how)

    def clkiln(self, *arguments: Word, **how: Any) -> Run:
        return self.run(self.command, *arguments, cached=False, **how)

    def stats(self, **how: Any) -> Any:
        return self.clkiln("stats", "--json", **how).json()

    def entries(self) -> list[Path]:
        """The files of the cache's entries."""
        return sorted(self.cache.glob("v1/??/*.entry"))

    def three_ways(self, *command: Word, **how: Any) -> tuple[Run, Run, Run]:
        """Runs a command with no cache, cold and warm, each on an empty driver cache."""

        def once(cached: bool) -> Run:
            self.empty_driver_cache()
            return self.run(*command, cached=cached, **how)

        return once(False), once(True), once(True)

    def processes(self) -> list[int]:
        """The ids of all that still runs in this sandbox, helpers included."""
        return processes.descendants_mentioning(f"{self.root}/")

    def helpers(self) -> list[int]:
        """The ids of the processes that clkiln started for work of its own."""
        started = {run.process.pid for run in self.runs if run.status is None}
        others = {pid for pid in self.processes() if not processes.is_signal_witness(pid)} - started
        return sorted(pid for pid in others if processes.runs_program(pid, self.command))

    def wait_for_helpers(self) -> None:
        """One that lingers may take the next run's task, with its own settings and counter file."""
        processes.wait_until(lambda: not self.helpers(), "the helpers to end")

    def close(self) -> None:
        """Ends whatever still runs."""
        for other in self._others:
            other.close()
        processes.end_descendants_mentioning(f"{self.root}/")
        for run in self.runs:
            with run.process:  # Closes its pipes.
                run.process.kill()
