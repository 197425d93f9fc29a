"""Gets the front for NVRTC into this process, for which LD_PRELOAD has come too late."""

from __future__ import annotations

import ctypes
import os
from pathlib import Path

from . import _loaders
from ._command import Error

_FRONT = "libclkiln-nvrtc.so"
_PRELOAD = "libclkiln-preload.so"


def is_wanted(variables: dict[str, str]) -> bool:
    """By what `clkiln env` has printed."""
    return _PRELOAD in variables.get("LD_PRELOAD", "")


def prepare(modules: Path) -> None:
    """`modules` is the folder of the layer."""
    if _loaders.loaded_library(_PRELOAD) is not None:
        return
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
