"""Makes calls on one program, and prints the code of each with all that the program then shows.

    one_program.py FILE STEP...

build:DEVICES:OPTIONS  compile:DEVICES:OPTIONS    DEVICES are digits, or nothing for all
retain  release  kernel
"""

import json
import sys
from pathlib import Path

import observe
import raw_opencl as cl


def make_call(session, program, name, numbers="", options=""):
    if name == "kernel":
        return cl.create("clCreateKernel", program, b"answer")[0]
    if name in ("retain", "release"):
        return cl.call(f"cl{name.title()}Program", program)
    devices = [session.devices[int(number)] for number in numbers]
    headers = (0, None, None) if name == "compile" else ()
    arguments = (len(devices), cl.words(devices), options.encode(), *headers, None, None)
    return cl.call(f"cl{name.title()}Program", program, *arguments)


def main():
    session = cl.Session()
    program = session.program(Path(sys.argv[1]).read_bytes())
    for step in sys.argv[2:]:
        code = make_call(session, program, *step.split(":"))
        one_size = (cl.PROGRAM_BINARY_SIZES, 8, cl.words([0]), None)
        seen = {"code": code, "one size": cl.call("clGetProgramInfo", program, *one_size)}
        print(json.dumps(seen | observe.program(session, program)))


if __name__ == "__main__":
    main()
