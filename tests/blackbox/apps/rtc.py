"""rtc.py LIBRARY JOBS: compiles with NVRTC, and prints a line with every answer for each job.

JOBS is a JSON list. A job has `source`, and may have `name`, `options`, `headers` (by name),
`expressions`, and `before` and `after`: Python to run around the compile, which sees `rtc`,
`program` and `answers`.
"""

import ctypes
import hashlib
import json
import os
import sys
from ctypes import byref, c_char_p, c_size_t, c_void_p

KINDS = ["PTX", "CUBIN", "LTOIR", "NVVM", "OptiXIR", "TileIR", "ProgramLog"]


def texts(items):
    return (c_char_p * len(items))(*map(os.fsencode, items))


def outputs(rtc, program):
    """With the bytes after each, which must be left alone, and the answers to null pointers."""
    answers = {}
    for kind in KINDS:
        if not hasattr(rtc, f"nvrtcGet{kind}"):
            continue
        get_size, get = getattr(rtc, f"nvrtcGet{kind}Size"), getattr(rtc, f"nvrtcGet{kind}")
        size = c_size_t(7)
        statuses = [get_size(program, byref(size))]
        buffer = ctypes.create_string_buffer(b"?" * (size.value + 8))
        statuses += [get(program, buffer), get_size(program, None), get(program, None)]
        answers[kind] = [statuses, size.value, hashlib.sha256(buffer.raw).hexdigest()[:16]]
    answers["log"] = os.fsdecode(buffer.value)
    if hasattr(rtc, "nvrtcGetPCHCreateStatus"):
        size = c_size_t(7)
        status = rtc.nvrtcGetPCHHeapSizeRequired(program, byref(size))
        answers["pch"] = [rtc.nvrtcGetPCHCreateStatus(program), status, size.value]
    return answers


def lowered_names(rtc, program, expressions):
    names = []
    for expression in [*expressions, *(f"{each} " for each in expressions), "unknown"]:
        name = c_char_p(b"untouched")
        status = rtc.nvrtcGetLoweredName(program, expression.encode(), byref(name))
        names.append([status, os.fsdecode(name.value or b"")])
    return [*names, rtc.nvrtcGetLoweredName(program, None, None)]


def compile_one(rtc, job):
    program = c_void_p()
    name, headers = job.get("name", "k.cu"), job.get("headers", {})
    status = rtc.nvrtcCreateProgram(
        byref(program),
        job["source"].encode(),
        None if name is None else os.fsencode(name),
        len(headers),
        texts(list(headers.values())),
        texts(list(headers)),
    )
    assert status == 0
    expressions = job.get("expressions", [])
    for expression in expressions:
        assert rtc.nvrtcAddNameExpression(program, expression.encode()) == 0
    options = job.get("options", [])
    answers = {}
    scope = {"ctypes": ctypes, "os": os, "rtc": rtc, "program": program, "answers": answers}
    exec(job.get("before", ""), scope)
    answers["status"] = rtc.nvrtcCompileProgram(program, len(options), texts(options))
    exec(job.get("after", ""), scope)
    answers |= outputs(rtc, program)
    answers["names"] = lowered_names(rtc, program, expressions)
    answers["late name"] = rtc.nvrtcAddNameExpression(program, b"late")
    answers["destroyed"] = [rtc.nvrtcDestroyProgram(byref(program)), program.value]
    return answers


if __name__ == "__main__":
    library = ctypes.CDLL(sys.argv[1])
    for each in json.loads(sys.argv[2]):
        print(json.dumps(compile_one(library, each)), flush=True)
