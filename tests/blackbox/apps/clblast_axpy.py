"""Runs CLBlast's AXPY, one of its quickest routines to compile, and prints the result's sum."""

from ctypes import CDLL, byref, c_float, c_size_t, c_ulong, c_void_p, sizeof

COUNT = 1000
ALL_DEVICE_TYPES = c_ulong(0xFFFFFFFF)
COPY_HOST_POINTER = c_ulong(1 << 5)


def check(status):
    if status != 0:
        raise SystemExit(f"status {status}")


def main():
    cl, clblast = CDLL("libOpenCL.so.1"), CDLL("libclblast.so.1")
    for creator in (cl.clCreateContext, cl.clCreateCommandQueue, cl.clCreateBuffer):
        creator.restype = c_void_p
    platform, device = c_void_p(), c_void_p()
    check(cl.clGetPlatformIDs(1, byref(platform), None))
    check(cl.clGetDeviceIDs(platform, ALL_DEVICE_TYPES, 1, byref(device), None))
    context = c_void_p(cl.clCreateContext(None, 1, byref(device), None, None, None))
    queue = c_void_p(cl.clCreateCommandQueue(context, device, c_ulong(0), None))

    host = (c_float * COUNT)(*range(COUNT))
    size, zero, one = c_size_t(sizeof(host)), c_size_t(0), c_size_t(1)
    x, y = (c_void_p(cl.clCreateBuffer(context, COPY_HOST_POINTER, size, host, None)) for _ in "xy")
    vectors = (x, zero, one, y, zero, one)
    check(clblast.CLBlastSaxpy(c_size_t(COUNT), c_float(2), *vectors, byref(queue), None))
    check(cl.clEnqueueReadBuffer(queue, y, 1, zero, size, host, 0, None, None))
    print(int(sum(host)))


main()
