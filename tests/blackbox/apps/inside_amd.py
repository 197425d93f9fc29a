"""Reads from the memory of AMD's runtime what it shows nowhere else without a GPU.

inside_amd.py variables
    Prints the names in its table of variables. It finds their values without getenv.
inside_amd.py kernels CASE...
    A case is "build:OPTIONS", or "link:OPTIONS:..." or "library:OPTIONS:..." with the options of
    each object. Prints, for each, the bytes of the runtime's record of the kernel.
"""

import json
import os
import re
import struct
import sys
from pathlib import Path

import raw_opencl as cl

MEMORY = os.open("/proc/self/mem", os.O_RDONLY)
SOURCE = b"kernel __attribute__((reqd_work_group_size(2, 3, %d))) void first(global int* out) {}"
RECORD_SIZE = 512
HANDLE_OFFSET = 16  # A handle points into its object.


def read(address, size):
    try:
        return os.pread(MEMORY, size, address)
    except (OSError, OverflowError):
        return b""


def variables():
    maps = Path("/proc/self/maps").read_text()
    spans = re.findall(r"(?m)^(\w+)-(\w+) r.*libamdocl64", maps)
    parts = {
        int(start, 16): read(int(start, 16), int(end, 16) - int(start, 16)) for start, end in spans
    }

    def places(wanted):
        return [
            start + found.start()
            for start, data in parts.items()
            for found in re.finditer(re.escape(wanted), data)
        ]

    def name_at(row):
        name = re.match(rb"([A-Z]\w+)\0", read(cl.unpack_words(read(row, 8))[0], 100))
        return name and name[1].decode()

    # A row has the addresses of a name and its value, and two numbers.
    row_size = 24
    [known] = [
        row for text in places(b"OCL_STUB_PROGRAMS\0") for row in places(struct.pack("N", text))
    ]
    names = []
    for row, step in [(known, row_size), (known - row_size, -row_size)]:
        while name := name_at(row):
            names.append(name)
            row += step
    return names


def words_at(address, count):
    data = read(address, count * 8)
    return cl.unpack_words(data) if len(data) == count * 8 else []


def record_of(kernel, device, group):
    """The kernel leads to a map from the device to the record, which names that device too."""
    landmark = struct.pack("3N", *group)
    level = {kernel}
    for _ in range(3):
        level = {word for address in level for word in words_at(address, 12)}
        for node in level:
            match words_at(node, 3):
                case [_, key, record] if key == device - HANDLE_OFFSET:
                    data = read(record, RECORD_SIZE)
                    if words_at(record, 2)[1:] == [key] and landmark in data:
                        return list(data)
    raise LookupError("the kernel has no record")


def link(session, inputs, options=None):
    arguments = (0, None, options, len(inputs), cl.words(inputs), None, None)
    return cl.must(cl.create("clLinkProgram", session.context, *arguments))


def program_for(session, depth, kind, *options):
    sources = [SOURCE % depth, b"int other(void) { return 1; }"]
    programs = [session.program(source) for source in sources[: len(options)]]
    if kind == b"build":
        assert cl.call("clBuildProgram", programs[0], 0, None, options[0], None, None) == 0
        return programs[0]
    for program, own in zip(programs, options, strict=True):
        assert cl.call("clCompileProgram", program, 0, None, own, 0, None, None, None, None) == 0
    if kind == b"library":
        programs = [link(session, programs, b"-create-library")]
    return link(session, programs)


def main():
    session = cl.Session()
    if sys.argv[1] == "variables":
        print(json.dumps(variables()))
    for depth, case in enumerate(sys.argv[2:], 1):
        program = program_for(session, depth, *case.encode().split(b":"))
        kernel = cl.must(cl.create("clCreateKernel", program, b"first"))
        print(json.dumps(record_of(kernel, session.devices[0], (2, 3, depth))))


if __name__ == "__main__":
    main()
