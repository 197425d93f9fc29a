"""Builds each program of a JSON list, and prints all that can be seen of it as a line of JSON.

A program has "source" and "options", and may have "files" to write first and "link". With the
argument "run", its kernel is launched.
"""

import json
import os
import sys
from pathlib import Path

import observe
import raw_opencl as cl


def count_compiles():
    counter = Path(os.environ["COMPILE_COUNTER_FILE"])
    calls = (
        [line.split("\t") for line in counter.read_text().splitlines()] if counter.exists() else []
    )
    return sum(
        int(call[0]) == os.getpid() and call[2] in ("build", "compile", "link") for call in calls
    )


def build(session, case):
    """(code, the programs that it made)"""
    for name, text in case.get("files", {}).items():
        Path(name).write_bytes(text.encode())
    program, options = session.program(case["source"].encode()), case["options"].encode()
    if not case.get("link"):
        return cl.call("clBuildProgram", program, 0, None, options, None, None), [program]
    if code := cl.call("clCompileProgram", program, 0, None, options, 0, None, None, None, None):
        return code, [program]
    inputs = cl.words([program])
    code, linked = cl.create("clLinkProgram", session.context, 0, None, b"", 1, inputs, None, None)
    return code, [program, linked]


def main():
    session = cl.Session()
    for case in json.loads(Path(sys.argv[1]).read_text()):
        before = count_compiles()
        code, programs = build(session, case)
        seen = {"code": code, "programs": [observe.program(session, each) for each in programs]}
        if code == 0:
            kernel = cl.must(cl.create("clCreateKernel", programs[-1], b"k"))
            seen["kernel"] = observe.kernel(session, kernel, programs[-1], session.devices)
            if "run" in sys.argv[2:]:
                seen["result"] = session.launch(kernel, sizes=(1, 1))
            if "secret" in case:
                binary = b"".join(observe.binaries(programs[-1])[1])
                seen["holds secret"] = case["secret"].encode() in binary
        print(json.dumps({"compiles": count_compiles() - before, "seen": seen}), flush=True)


main()
