"""Array arithmetic and a reduction in PyOpenCL, up to the first result."""

import time

import numpy as np
import pyopencl as cl
import pyopencl.array
import pyopencl.clmath

queue = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1]))
values = cl.array.to_device(queue, np.linspace(0, 1, 4096, dtype=np.float32))
print("@result", cl.array.sum(cl.clmath.sin(values) * values + values).get())
print("@done_at", time.monotonic() * 1e3)
