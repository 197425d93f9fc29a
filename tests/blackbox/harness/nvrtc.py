"""Real releases of NVRTC, and counting the compiles that reach one."""

import itertools
import json
import sys
from pathlib import Path
from typing import Any, NamedTuple

from .locations import PREFIXES, SUPPORT, Missing
from .runs import Run
from .sandbox import Sandbox, Variables, Word

RELEASES = ["nvrtc12", "nvrtc13"]
NEWEST = "nvrtc-newest"  # With no headers.
APPS = Path(__file__).resolve().parents[1] / "apps"
_numbers = itertools.count()


def prefix(release: str) -> Path:
    if not (PREFIXES / release).exists():
        raise Missing(f"{release} is not installed; run scripts/setup")
    return PREFIXES / release


def library(release: str) -> Path:
    [path] = prefix(release).glob("lib/libnvrtc.so.??")
    return path


def toolkit_headers(release: str) -> list[Path]:
    [headers] = prefix(release).glob("targets/*/include")
    return [folder for folder in [headers, headers / "cccl"] if folder.exists()]


class Counted(NamedTuple):
    run: Run
    trace: Path

    @property
    def compiles(self) -> int:
        """NVRTC asks for this variable once in each compile, and the tracer sees that."""
        return self.trace.read_bytes().count(b"variable\tEDG_BASE\t")

    @property
    def answers(self) -> list[Any]:
        return self.run.reports


def start(box: Sandbox, *command: Word, env: Variables | None = None, **how: Any) -> Counted:
    trace = box.root / f"control/trace-{next(_numbers)}"
    trace.touch()
    variables = {"LD_PRELOAD": SUPPORT / "libtracer.so", "TRACER_FILE": trace, **(env or {})}
    return Counted(box.start(*command, env=variables, **how), trace)


def run(box: Sandbox, *command: Word, **how: Any) -> Counted:
    counted = start(box, *command, **how)
    counted.run.finish()
    return counted


def client(path: Path, *jobs: dict[str, Any]) -> list[Word]:
    """The command that does these jobs; apps/rtc.py says what they are."""
    return [sys.executable, "-B", APPS / "rtc.py", path, json.dumps(jobs, default=str)]
