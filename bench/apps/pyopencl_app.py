"""Array arithmetic and a reduction in PyOpenCL, up to the first result."""

import functools
import os
import time

import numpy as np
import pyopencl as cl
import pyopencl.array
import pyopencl.clmath

# PYOPENCL_NO_CACHE would also turn off its cache of generated Python, which is no rival.
if os.environ.get("BENCH_OWN_CACHE") == "0":
    cl.Program.build = functools.partialmethod(cl.Program.build, cache_dir=False)

queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))
values = cl.array.to_device(queue, np.linspace(0, 1, 4096, dtype=np.float32))
print("@result", cl.array.sum(cl.clmath.sin(values) * values + values).get())
print("@done_at", time.monotonic() * 1e3)
