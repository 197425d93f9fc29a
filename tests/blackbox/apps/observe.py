"""All that an application can see of programs and kernels, without what differs between runs."""

import ctypes
import re

import raw_opencl as cl

_NO_SUCH_QUERY = 0x7777
_VARIES_IN_LOGS = r"\S*(tempfile_|comgr-)[\w-]+|(?m:^)\d+(?=:)"


def _plain(outcome):
    code, data = outcome
    return code or re.sub(r"(tempfile_|comgr-)[\w-]+", "FILE", data.decode("latin-1"))


def _log(outcome):
    """PoCL and AMD name a temporary file in their logs, and Intel's driver numbers its compiles."""
    code, data = outcome
    return code or re.sub(_VARIES_IN_LOGS, "FILE", data.decode("latin-1"))


def _too_short(name, *args):
    return cl.call(name, *args, 1, ctypes.create_string_buffer(64), None)


def _places(outcome, handles):
    code, data = outcome
    return code or [handles.index(h) if h in handles else None for h in cl.unpack_words(data)]


def references(name, handle, query):
    code, data = cl.query(name, handle, query)
    return code or int.from_bytes(data, "little")


def kernel_names(session, handle):
    """NVIDIA's driver crashes if it is asked for the names of no kernels, and AMD's if it will
    not count them."""
    count = cl.query("clGetProgramInfo", handle, cl.PROGRAM_NUM_KERNELS)
    if b"NVIDIA" in session.platform_name and count == (0, bytes(8)):
        return 0, b"\0"
    if b"AMD" in session.platform_name and count[0] != 0:
        return count
    return cl.query("clGetProgramInfo", handle, cl.PROGRAM_KERNEL_NAMES)


def program(session, handle, with_build_text=True):
    def info(query):
        return cl.query("clGetProgramInfo", handle, query)

    def build_info(device, query):
        return cl.query("clGetProgramBuildInfo", handle, device, query)

    plain = [
        cl.PROGRAM_REFERENCE_COUNT,
        cl.PROGRAM_NUM_DEVICES,
        cl.PROGRAM_SOURCE,
        cl.PROGRAM_IL,
        cl.PROGRAM_NUM_KERNELS,
        _NO_SUCH_QUERY,
    ]
    seen = {hex(query): _plain(info(query)) for query in plain}
    seen["names"] = _plain(kernel_names(session, handle))
    seen["context"] = _places(info(cl.PROGRAM_CONTEXT), [session.context])
    seen["devices"] = _places(info(cl.PROGRAM_DEVICES), session.devices)
    seen["short"] = _too_short("clGetProgramInfo", handle, cl.PROGRAM_REFERENCE_COUNT)
    for number, device in enumerate(session.devices):
        plain = [cl.BUILD_STATUS, _NO_SUCH_QUERY]
        if with_build_text:
            plain += [cl.BUILD_BINARY_TYPE, cl.BUILD_OPTIONS, cl.BUILD_GLOBAL_VARIABLE_TOTAL_SIZE]
            seen[f"{number} log"] = _log(build_info(device, cl.BUILD_LOG))
        seen |= {f"{number} {query:#x}": _plain(build_info(device, query)) for query in plain}
        seen[f"{number} short"] = _too_short(
            "clGetProgramBuildInfo", handle, device, cl.BUILD_STATUS
        )
    return seen


def binaries(handle):
    """(code, the binaries in the driver's order)"""
    code, data = cl.query("clGetProgramInfo", handle, cl.PROGRAM_BINARY_SIZES)
    if code:
        return code, []
    buffers = [ctypes.create_string_buffer(size) for size in cl.unpack_words(data)]
    pointers = cl.words([ctypes.addressof(buffer) for buffer in buffers])
    code = cl.call("clGetProgramInfo", handle, cl.PROGRAM_BINARIES, len(data), pointers, None)
    return code, [buffer.raw for buffer in buffers]


def kernel(session, handle, owner, devices):
    def info(query):
        return cl.query("clGetKernelInfo", handle, query)

    plain = [
        cl.KERNEL_FUNCTION_NAME,
        cl.KERNEL_NUM_ARGS,
        cl.KERNEL_REFERENCE_COUNT,
        cl.KERNEL_ATTRIBUTES,
        _NO_SUCH_QUERY,
    ]
    seen = {hex(query): _plain(info(query)) for query in plain}
    seen["program"] = _places(info(cl.KERNEL_PROGRAM), [owner])
    seen["context"] = _places(info(cl.KERNEL_CONTEXT), [session.context])
    seen["short"] = _too_short("clGetKernelInfo", handle, cl.KERNEL_PROGRAM)
    for index in range(references("clGetKernelInfo", handle, cl.KERNEL_NUM_ARGS) + 1):
        seen[f"argument {index}"] = [
            _plain(cl.query("clGetKernelArgInfo", handle, index, query))
            for query in [*cl.KERNEL_ARG_QUERIES, _NO_SUCH_QUERY]
        ]
    for device in devices:
        seen[f"group {session.devices.index(device)}"] = [
            _plain(cl.query("clGetKernelWorkGroupInfo", handle, device, query))
            for query in cl.KERNEL_WORK_GROUP_QUERIES
        ]
    return seen
