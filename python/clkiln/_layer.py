"""Calls the layer, if this process has loaded it."""

from __future__ import annotations

import ctypes

from . import _loaders

_EXIT_WORK_QUERY = 0x6B696C6E  # As in src/opencl/layer/entry_points.cpp.


def queue_exit_work(is_ending: bool) -> None:
    """The layer queues launch code and the order at C's exit, which comes after Python's."""
    layer = _loaders.loaded_library()
    if layer is None:
        return
    address = ctypes.c_size_t()
    size = ctypes.c_size_t(ctypes.sizeof(address))
    if layer.clGetLayerInfo(_EXIT_WORK_QUERY, size, ctypes.byref(address), None) == 0:
        ctypes.CFUNCTYPE(ctypes.c_int32, ctypes.c_uint32)(address.value)(is_ending)
