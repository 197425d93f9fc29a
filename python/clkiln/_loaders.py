"""Gets the layer under whichever OpenCL loader this process has, or will load.

A loader reads OPENCL_LAYERS at its first call, when it also loads the drivers. One that ignores
layers needs the shim in front of it. LD_LIBRARY_PATH has no effect on a process that is running,
so the shim is loaded here, before anything asks for a loader. Nothing here calls OpenCL: a driver
that has started no longer reads its variables, and may not survive a fork.
"""

from __future__ import annotations

import ctypes
import os
import re
import sys
from contextlib import suppress
from glob import escape, glob
from pathlib import Path

from ._command import Error

_LOADER = "libOpenCL"  # A wheel that bundles one adds to the name.
_LAYER = "libclkiln-layer.so"
_SHIM = "libclkiln-shim.so"
_RESTART = "Call it at the top of the script; in a notebook, restart the kernel first"


def prepare(layer: Path, default_ignores_layers: bool) -> None:
    """Raises Error if it is too late. OPENCL_LAYERS must name the layer already."""
    code = _mapped_code()
    if any(path.name in (_LAYER, _SHIM) for path in code.values()):
        return
    if _has_driver(code):
        raise Error(f"enable() comes too late, since OpenCL has started. {_RESTART}")

    loaded = [path for path in code.values() if path.name.startswith(_LOADER)]
    if loader := next(filter(_ignores_layers, loaded), None):
        raise Error(
            f"enable() comes too late, since an import has loaded {loader}, "
            f"which ignores layers. {_RESTART}"
        )
    if loaded:
        return
    if any(map(_ignores_layers, _loaders_in_wheels())):
        # Its name is another, but a global library's functions come first.
        _load_shim(layer, os.RTLD_GLOBAL)
    elif default_ignores_layers or _ignores_layers(Path(sys.base_prefix, "lib/libOpenCL.so.1")):
        _load_shim(layer, os.RTLD_LOCAL)


def has_started_without_layer() -> bool:
    try:
        code = _mapped_code()
    except Error:
        return False
    return all(path.name != _LAYER for path in code.values()) and _has_driver(code)


def loaded_library(name: str = _LAYER) -> ctypes.CDLL | None:
    """With OSError, it was loaded by another name, and its file has gone."""
    with suppress(Error, OSError):
        for path in _mapped_code().values():
            if path.name == name:
                return ctypes.CDLL(str(path), os.RTLD_NOLOAD)
    return None


def _mapped_code() -> dict[range, Path]:
    """The files of this process's code, by their addresses."""
    try:
        lines = Path("/proc/self/maps").read_bytes().splitlines()
    except OSError as error:
        raise Error(f"it cannot see what this process has loaded: {error}") from error
    code = {}
    for line in lines:
        addresses, permissions, *rest = line.split(maxsplit=5)
        if b"x" in permissions and rest[-1].startswith(b"/"):
            start, end = (int(address, 16) for address in addresses.split(b"-"))
            # An upgrade replaces files that a long-running notebook has loaded.
            name = re.sub(rb" \(deleted\)$", b"", rest[-1])
            code[range(start, end)] = Path(os.fsdecode(name))
    return code


def _has_driver(code: dict[range, Path]) -> bool:
    """Every driver defines this function, and so does every loader."""
    for addresses, path in code.items():
        if not path.name.startswith((_LOADER, _SHIM)):
            with suppress(OSError, AttributeError):
                function = ctypes.CDLL(str(path), os.RTLD_NOLOAD).clGetExtensionFunctionAddress
                # It may have been found in a library that this one links against.
                if (ctypes.cast(function, ctypes.c_void_p).value or 0) in addresses:
                    return True
    return False


def _loaders_in_wheels() -> list[Path]:
    return [
        Path(path)
        for folder in filter(None, sys.path)
        for libraries in ("*.libs", "*/.libs")
        for path in glob(f"{escape(folder)}/{libraries}/{_LOADER}*")
    ]


def _ignores_layers(loader: Path) -> bool:
    """As `takes_layers` in src/opencl/cl/loader_search.cpp decides it."""
    try:
        content = loader.read_bytes()
    except OSError:
        return False
    return b"OPENCL_LAYERS" not in content or b"clInitLayer" not in content


def _load_shim(layer: Path, mode: int) -> None:
    """From then on it answers to libOpenCL.so.1, and its alias to libOpenCL.so."""
    try:
        for name in (_SHIM, "libclkiln-shim-alias.so"):
            ctypes.CDLL(str(layer.parent / "shim" / name), mode)
    except OSError as error:
        raise Error(f"the shim does not load ({error}); install clkiln again") from error
