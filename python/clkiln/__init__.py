"""A compile cache for OpenCL and NVRTC. Call `clkiln.enable()` before the first use of either."""

from __future__ import annotations

import atexit
import json
import os
import secrets
import shlex
import warnings
from pathlib import Path
from typing import TypedDict

from . import _command, _layer, _loaders, _nvrtc
from ._command import Error

__all__ = ["Error", "NotCachingWarning", "Stats", "enable", "flush", "stats"]


class NotCachingWarning(RuntimeWarning):
    """This process's builds go to the driver uncached. The message says why."""


class Stats(TypedDict):
    """The fields of `clkiln stats --json`."""

    hits: int
    misses: int
    bypassed: int
    errors: int
    entries: int
    bytes: int
    hits_by_tier: dict[str, int]
    bypassed_by_reason: dict[str, int]
    ahead: dict[str, int]
    seconds_saved: float
    seconds_lost_by_reason: dict[str, float]
    pending: int
    max_size: int
    dir: str
    since: str | None


_enabled = False


def enable() -> bool:
    """Caches what this process and its later children compile with OpenCL and NVRTC.

    Returns whether this process's are. If not, as when it has used OpenCL already, it also gives a
    `NotCachingWarning`. Settings come from the `CLKILN_*` variables and the settings file.
    """
    global _enabled
    if _enabled:
        return True
    try:
        _put_in_place()
    except Error as error:
        warnings.warn(f"clkiln caches nothing here: {error}", NotCachingWarning, stacklevel=2)
        return False
    _enabled = True
    atexit.register(_warn_if_passed_by)
    return True


def flush() -> bool:
    """Waits for the cache's pending captures and uploads. Returns whether all are done."""
    _layer.queue_exit_work(is_ending=False)
    _nvrtc.queue_exit_work()
    return _command.run("flush").returncode == 0


def stats() -> Stats:
    """The counters of the cache, for all the processes that have used it."""
    counters: Stats = json.loads(_command.output("stats", "--json"))
    return counters


def _put_in_place() -> None:
    words = shlex.split(_command.output("env"))
    variables = dict(word.split("=", 1) for word in words if word != "export")
    os.environ.update(variables)
    # If there is a run already, whoever started it waits for its work.
    if not os.environ.get("CLKILN_RUN"):
        os.environ["CLKILN_RUN"] = secrets.token_hex(8)
        atexit.register(_finish_run, os.getpid())

    layer = Path(variables["OPENCL_LAYERS"].split(":")[-1])
    search_path = variables.get("LD_LIBRARY_PATH", "").split(":")
    # First, so that it works even where it is too late for OpenCL.
    if _nvrtc.is_wanted(variables):
        _nvrtc.prepare(layer.parent)
    _loaders.prepare(layer, default_ignores_layers=str(layer.parent / "shim") in search_path)


def _finish_run(starter: int) -> None:
    """The end of a container or a batch job kills the helper, so there this waits for it."""
    if os.getpid() == starter:
        _layer.queue_exit_work(is_ending=True)
        _nvrtc.queue_exit_work()
        _command.run("helper", "finish")


def _warn_if_passed_by() -> None:
    if _loaders.has_started_without_layer():
        message = (
            "clkiln has cached nothing here: the OpenCL loader ignores layers, and the shim could "
            "not get in front of it. Start Python with: clkiln run --via shim --"
        )
        warnings.warn(message, NotCachingWarning, stacklevel=1)
