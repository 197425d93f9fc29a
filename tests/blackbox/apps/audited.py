"""Takes a driver from its loading through each kind of build to a launch, for the driver audit."""

import raw_opencl as cl
import spirv

SOURCE = b"kernel void first(global float* out) { *out = exp(*out) * M_PI_F + get_global_id(0); }"
DEVICE_IL_VERSION = 0x105B


def launch(session, program):
    cl.must(session.launch(cl.must(cl.create("clCreateKernel", program, b"first"))))


def build(session, program):
    assert cl.call("clBuildProgram", program, 0, None, None, None, None) == 0
    launch(session, program)


def main():
    session = cl.Session()
    build(session, session.program(SOURCE))
    if b"SPIR-V" in cl.query("clGetDeviceInfo", session.devices[0], DEVICE_IL_VERSION)[1]:
        module = spirv.module()
        build(session, cl.create("clCreateProgramWithIL", session.context, module, len(module))[1])
    part = session.program(SOURCE + b"\n")
    assert cl.call("clCompileProgram", part, 0, None, None, 0, None, None, None, None) == 0
    inputs = (1, cl.words([part]))
    code, linked = cl.create("clLinkProgram", session.context, 0, None, None, *inputs, None, None)
    if b"rusticl" not in session.platform_name:  # 22.3 links nothing.
        launch(session, cl.must((code, linked)))


if __name__ == "__main__":
    main()
