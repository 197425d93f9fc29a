"""An application that its arguments steer, for what the probe does not do.

start                  makes the context, as the first build otherwise does
set=NAME=VALUE  unset=NAME  chdir=PATH  end (by _exit)
round=upward, nearest  sets the thread's rounding mode
library=PATH           loads clkiln's library, which then makes the builds
options=TEXT  size=GLOBAL,LOCAL      shape what follows
build=FILE  link=FILE  rebuild       each prints the log, and the outcome of launching `first`
constant=VALUE         the same for SPIR-V, with the setter that the driver hands out by name
"""

import ctypes
import functools
import json
import os
import sys
from pathlib import Path

import raw_opencl as cl
import spirv


class Steps:
    def __init__(self):
        self.build_options = None
        self.sizes = [4, 4]
        self.program = None
        self.clkiln = None

    @functools.cached_property
    def session(self):
        return cl.Session()

    def start(self):
        return self.session

    def set(self, pair):
        os.putenv(*pair.split("=", 1))

    def unset(self, name):
        os.unsetenv(name)

    def chdir(self, path):
        os.chdir(path)

    def end(self):
        sys.stdout.flush()
        os._exit(0)

    def round(self, mode):
        upward = {"x86_64": 0x800, "aarch64": 0x400000}[os.uname().machine]
        assert ctypes.CDLL("libm.so.6").fesetround({"nearest": 0, "upward": upward}[mode]) == 0

    def library(self, path):
        self.clkiln = ctypes.CDLL(path)

    def options(self, text):
        self.build_options = text.encode()

    def size(self, pair):
        self.sizes = [int(number) for number in pair.split(",")]

    def build(self, path):
        source = Path(path).read_bytes()
        if self.clkiln:
            build = ctypes.cast(self.clkiln.clkiln_build, ctypes.c_void_p).value
            self.report(cl.must(cl.create(build, self.session.context, source, self.build_options)))
        else:
            self.program = self.session.program(source)
            self.rebuild()

    def rebuild(self):
        assert cl.call("clBuildProgram", self.program, 0, None, self.build_options, None, None) == 0
        self.report(self.program)

    def link(self, path):
        part = self.session.program(Path(path).read_bytes())
        options = self.build_options
        assert cl.call("clCompileProgram", part, 0, None, options, 0, None, None, None, None) == 0
        arguments = (0, None, None, 1, cl.words([part]), None, None)
        self.report(cl.must(cl.create("clLinkProgram", self.session.context, *arguments)))

    def constant(self, value):
        module = spirv.module()
        context = self.session.context
        self.program = cl.must(cl.create("clCreateProgramWithIL", context, module, len(module)))
        setter = cl.extension(self.session.platform, b"clSetProgramSpecializationConstant")
        number = ctypes.byref(ctypes.c_uint32(int(value)))
        assert cl.call(setter, self.program, spirv.CONSTANT_ID, 4, number) == 0
        self.rebuild()

    def report(self, program):
        kernel = cl.must(cl.create("clCreateKernel", program, b"first"))
        status, values = self.session.launch(kernel, sizes=self.sizes)
        cl.call("clReleaseKernel", kernel)
        log = cl.query("clGetProgramBuildInfo", program, self.session.devices[0], cl.BUILD_LOG)[1]
        print(json.dumps({"status": status, "value": values[0], "log": log.decode()}))


if __name__ == "__main__":
    steps = Steps()
    for step in sys.argv[1:]:
        name, *operand = step.split("=", 1)
        getattr(steps, name)(*operand)
