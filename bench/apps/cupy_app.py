"""Statistics and filters in CuPy, each of which compiles kernels of its own."""

import cupy
from cupyx.scipy import ndimage, special

grid = cupy.sin(cupy.arange(256 * 256, dtype=cupy.float32)).reshape(256, 256)
edges = ndimage.sobel(ndimage.uniform_filter(grid, 5))
figures = [
    edges.var(),
    edges.argmin(),
    cupy.median(edges),
    cupy.abs(edges).cumsum(axis=1).max(),
    cupy.bincount((grid.ravel() > 0).astype(cupy.int32))[1],
    ndimage.binary_erosion(edges > 0).sum(),
    special.expit(edges).mean(),
    special.j1(grid).min(),
]
print([round(float(figure), 2) for figure in figures])
