"""Hard conditions to run in: failing file operations, namespaces, another user."""

import os
import subprocess
from pathlib import Path
from typing import Any

from .locations import COUNTER, LAYER, PROBE, SUPPORT, Missing, require_program
from .runs import Run
from .sandbox import Sandbox, Word

KILL = 0
NOBODY = 65534


def start_application(
    box: Sandbox, *steps: str, under: list[Word] | None = None, **how: Any
) -> Run:
    """The probe under the layer with no `clkiln run`, so that the process is the probe's own."""
    env = {"OPENCL_LAYERS": f"{COUNTER}:{LAYER}", **how.pop("env", {})}
    command = [*(under or []), PROBE, *(steps or ["build=kernel.cl"])]
    return box.start(*command, cached=False, env=env, **how)


def application(box: Sandbox, *steps: str, **how: Any) -> Run:
    return start_application(box, *steps, **how).finish()


def fault(
    box: Sandbox, error: int, at: int = 1, lasts: bool = True, call: str = "", module: Path = LAYER
) -> dict[str, object]:
    """Variables that fail the module's `at`-th file operation with `error`, or KILL it there."""
    log = box.root / "control/faults"
    log.write_text("")
    return {
        "LD_PRELOAD": SUPPORT / "libfault_injector.so",
        "ASAN_OPTIONS": f"{box.env.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
        "FAULT_IN": module.name,
        "FAULT_CALL": call,
        "FAULT_AT": at,
        "FAULT_LASTS": int(lasts),
        "FAULT_ERROR": error,
        "FAULT_LOG": log,
    }


def failed_calls(box: Sandbox) -> list[str]:
    """Since the last call of `fault`."""
    return (box.root / "control/faults").read_text().split()


def open_files(pid: int) -> dict[int, str]:
    files = {}
    for link in Path(f"/proc/{pid}/fd").iterdir():
        try:
            files[int(link.name)] = os.readlink(link)
        except FileNotFoundError:
            continue
    return files


def in_namespaces(*kinds: str) -> list[Word]:
    """A command's prefix; `kinds` are flags of unshare."""
    prefix: list[Word] = [require_program("unshare"), "--map-root-user", *kinds]
    if subprocess.run([*prefix, "true"], capture_output=True).returncode != 0:
        raise Missing("this user may not make namespaces")
    return prefix


def in_container() -> list[Word]:
    """A command's prefix that makes it process 1."""
    return in_namespaces("--pid", "--fork", "--mount-proc")


def require_root() -> None:
    if os.geteuid() != 0:
        raise Missing("only root can act as another user")


def as_another_user(box: Sandbox) -> list[Word]:
    """A command's prefix. That user can reach the sandbox and the build, wherever they are."""
    require_root()
    (box.root / "control").chmod(0o777)
    ids = [f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    reading = ["--inh-caps=+dac_read_search", "--ambient-caps=+dac_read_search"]
    return [require_program("setpriv"), *ids, *reading]


def files_below(folder: Path) -> dict[Path, tuple[int, int]]:
    """The size and modification time of each."""
    found = {path: path.stat() for path in folder.rglob("*") if path.is_file()}
    return {path: (status.st_size, status.st_mtime_ns) for path, status in found.items()}
