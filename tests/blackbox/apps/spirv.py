"""A SPIR-V module, assembled here so that no tool is needed."""

import struct

CONSTANT_ID = 7
DEFAULT = 11


def _instruction(opcode, *operands):
    words = []
    for operand in operands:
        if isinstance(operand, bytes):
            padded = operand + bytes(4 - len(operand) % 4)
            words += struct.unpack(f"{len(padded) // 4}I", padded)
        else:
            words.append(operand)
    return [(len(words) + 1) << 16 | opcode, *words]


def module():
    """kernel void first(global int* out) { *out = <specialization constant CONSTANT_ID>; }"""
    void, uint, pointer, signature, constant, function, out, block, bound = range(1, 10)
    instructions = [
        [0x07230203, 0x00010000, 0, bound, 0],
        _instruction(17, 4),  # OpCapability Addresses
        _instruction(17, 6),  # OpCapability Kernel
        _instruction(14, 2, 2),  # OpMemoryModel Physical64 OpenCL
        _instruction(15, 6, function, b"first"),  # OpEntryPoint Kernel
        _instruction(3, 3, 102000),  # OpSource OpenCL_C 1.2
        _instruction(71, constant, 1, CONSTANT_ID),  # OpDecorate SpecId
        _instruction(19, void),  # OpTypeVoid
        _instruction(21, uint, 32, 0),  # OpTypeInt
        _instruction(32, pointer, 5, uint),  # OpTypePointer CrossWorkgroup
        _instruction(33, signature, void, pointer),  # OpTypeFunction
        _instruction(50, uint, constant, DEFAULT),  # OpSpecConstant
        _instruction(54, void, function, 0, signature),  # OpFunction
        _instruction(55, pointer, out),  # OpFunctionParameter
        _instruction(248, block),  # OpLabel
        _instruction(62, out, constant),  # OpStore
        _instruction(253),  # OpReturn
        _instruction(56),  # OpFunctionEnd
    ]
    words = [word for instruction in instructions for word in instruction]
    return struct.pack(f"{len(words)}I", *words)
