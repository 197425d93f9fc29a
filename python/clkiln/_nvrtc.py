"""Gets the front for NVRTC into this process, for which LD_PRELOAD has come too late."""

from __future__ import annotations

import ctypes
import gc
import os
from pathlib import Path

from . import _loaders
from ._command import Error

_FRONT = "libclkiln-nvrtc.so"
_PRELOAD = "libclkiln-preload.so"


def is_wanted(variables: dict[str, str]) -> bool:
    """By what `clkiln env` has printed."""
    return _PRELOAD in variables.get("LD_PRELOAD", "")


def _held_function() -> str | None:
    """Such a function would go past the front, and find a program uncompiled after its hit."""
    if "/libnvrtc" not in Path("/proc/self/maps").read_text(errors="replace"):
        return None
    functions = (each for each in gc.get_objects() if issubclass(type(each), ctypes._CFuncPtr))  # type: ignore[attr-defined]
    names = (str(getattr(each, "__name__", "")) for each in functions)
    return next((n for n in names if n.startswith("nvrtc") and n != "nvrtcVersion"), None)


def prepare(modules: Path) -> None:
    """`modules` is the folder of the layer."""
    if _loaders.loaded_library(_PRELOAD) is not None:
        return
    if name := _held_function():
        raise Error(f"{name} has been looked up already; call enable() before that")
    try:
        preload = ctypes.CDLL(str(modules / "preload" / os.uname().machine / _PRELOAD))
        start = ctypes.CDLL(str(modules / _FRONT)).clkiln_nvrtc_start
    except OSError as error:
        raise Error(f"the front for NVRTC does not load ({error}); install clkiln again") from error
    start.restype = ctypes.c_bool
    if not start(preload.dlsym):
        raise Error("it cannot get in front of NVRTC; clkiln explain says why")


def queue_exit_work() -> None:
    """The front keeps the order of programs at C's exit, which comes after Python's."""
    if front := _loaders.loaded_library(_FRONT):
        front.clkiln_nvrtc_queue_exit_work()
