"""What leaves a host holds no value of a variable and no path, and no task holds a password."""

import ctypes
import ctypes.util
import re
import shutil

import pytest
from harness import POSE_AS_POCL, kernel
from harness.fleet import ENTRY, KEY_NOTE, Fleet, parcels, patient

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"


def with_frames_unpacked(data):
    """A packed part is its two sizes, then a zstd frame."""
    zstd = ctypes.CDLL(ctypes.util.find_library("zstd"))
    zstd.ZSTD_decompress.restype = ctypes.c_ssize_t
    parts = [data]
    for at in (match.start() for match in re.finditer(re.escape(ZSTD_MAGIC), data)):
        size, packed = (int.from_bytes(data[at - n : at - n + 8], "little") for n in (16, 8))
        room = ctypes.create_string_buffer(size)
        sizes = ctypes.c_size_t(size), ctypes.c_size_t(packed)
        assert zstd.ZSTD_decompress(room, sizes[0], data[at : at + packed], sizes[1]) == size
        parts.append(room.raw)
    return parts


@pytest.mark.parametrize(("driver", "pose"), [("fake", POSE_AS_POCL), ("pocl", {})])
def test_upload_and_bundle_hold_no_value_and_no_path_but_in_the_drivers_binary(box, pose):
    variables = {"POCL_EXTRA_BUILD_FLAGS": "-DTOKEN=hush1", "POCL_ARGS_CLANG": "hush2"}
    fleet = Fleet(box, patient(f"file://{box.root}/shared"), pose | variables)
    fleet.variables |= {"CLKILN_NAMESPACE": "hush3", "CLKILN_BUILD_OPTIONS": "-DMORE=hush4"}

    def build(machine, **how):
        header = machine.write("inc/a.h", "#define VALUE 7\n")
        machine.write("kernel.cl", kernel("VALUE", "#include <a.h>"))
        options = f"options=-I {header.parent} -DDATA={box.root}/data"
        return machine.probe(options, "build=kernel.cl", **how)

    writer = fleet.writer()
    build(writer)
    writer.clkiln("export", box.work / "bundle")
    [parcel] = parcels(box.root / "shared", ENTRY)
    for file in (parcel, box.work / "bundle"):
        outside, facts, binary = with_frames_unpacked(file.read_bytes())
        assert b"POCL_ARGS_CLANG" in facts
        assert not re.search(rb"hush\d|" + re.escape(bytes(box.root)), outside[:200] + facts)
        assert b"hush2" not in binary
    [note] = parcels(box.root / "shared", KEY_NOTE)
    fields = b"".join(with_frames_unpacked(note.read_bytes()))
    assert b"POCL_ARGS_CLANG" in fields and b"hush" not in fields and bytes(box.root) not in fields
    assert "hush2" in writer.clkiln("show", parcel.name).stdout

    reader = fleet.reader()
    hit, own = build(reader), build(reader, env={"CLKILN_MODE": "off"})
    assert (hit.compiles, hit.reports) == (0, own.reports)


@pytest.mark.quick
def test_task_masks_the_password_of_an_endpoint(box):
    endpoint = "http://user:hush@127.0.0.1:9"
    box.env.update(POSE_AS_POCL, AWS_ENDPOINT_URL=endpoint, AWS_ENDPOINT_URL_S3=endpoint)
    box.probe(flags=["--no-wait"], env={"CLKILN_HELPER": shutil.which("true")})
    [task] = box.cache.glob("v1/pending/*")
    assert (task.read_bytes().count(b"***@127.0.0.1:9"), b"hush" in task.read_bytes()) == (2, False)
