"""Headers, DLLs and variables change, and no wrong program is served."""

import os
import struct

import pytest
from harness import POSE_AS_AMD, POSE_AS_INTEL_GPU, POSE_AS_POCL, SUPPORT, kernel
from wine import PROBE, on_drive, on_share

QUOTES = {"FAKECL_QUOTES": "plain"}
ESCAPES = {"FAKECL_QUOTES": "escaped"}
UTF_8 = {"FAKECL_PATHS": "utf-8"}

# The options, the name that is included, the file that the driver then reads, and how it reads.
HEADERS = {
    "drive": (r"-I {drive}\inc", "a.h", "inc/a.h", {}),
    "forward slashes": ("-I {forward}/inc", "sub/a.h", "inc/sub/a.h", {}),
    "share": (r"-I{share}\inc", r"sub\a.h", "inc/sub/a.h", {}),
    "name on a drive": ("-I inc", r"{drive}\a.h", "a.h", {}),
    "name on a share": ("-I inc", r"{share}\other\a.h", "other/a.h", {}),
    "name from the root": (r"-I {drive}\inc", r"\sub\a.h", "inc/sub/a.h", {}),
    "folder on a drive's own working folder": ("-I Z:inc", "a.h", "inc/a.h", {}),
    "literal name": ("-I inc", r"\\?\{drive}\sub\a.h", "sub/a.h", {}),
    "letter case": ("-I INC", r"Sub\A.H", "inc/sub/a.h", {}),
    "final dot": ("", "a.h.", "a.h", {}),
    "quotes": (r'-I "{drive}\a b\" -I "{drive}\c d\"', "a.h", "c d/a.h", QUOTES),
    "escapes": (r'-I "a b\\sub"', "a.h", "a b/sub/a.h", ESCAPES),
    "backslash lost to escapes": (r"-I in\c", "a.h", "inc/a.h", ESCAPES),
    "utf-8": ("-I 头文件", "é.h", "头文件/é.h", UTF_8),
    "utf-8 taken for the code page": ("-I é", "a.h", "Ã©/a.h", {}),
    "code page": ("-I caf\udce9", "\udce9.h", "café/é.h", {}),
}


def assert_edit_is_a_miss(box, header, *steps):
    runs = []
    for value in [1, 1, 2]:
        box.write(header, f"int value = {value};\n")
        runs.append(box.probe(*steps, "build=kernel.cl"))
    assert [run.compiles for run in runs] == [1, 0, 1]
    first, second, third = (run.results for run in runs)
    assert first == second != third


@pytest.mark.parametrize("case", HEADERS)
def test_edited_header_is_a_miss_however_its_path_is_written(box, case):
    options, name, header, reading = HEADERS[case]
    box.work = box.root / "work"
    places = {"drive": on_drive(box.work), "share": on_share(box.work), "forward": f"Z:{box.work}"}
    box.write("options", os.fsencode(options.format(**places)))
    box.write("kernel.cl", os.fsencode(kernel(before=f'#include "{name.format(**places)}"')))
    box.env.update(reading)
    assert_edit_is_a_miss(box, header, "options-in=options")


@pytest.mark.parametrize("outer", [r"sub\deep\outer.h", "sub/deep\\outer.h", r"{share}\outer.h"])
def test_header_beside_its_includer_is_in_the_key(box, outer):
    box.work = box.root / "work"
    box.write("sub/deep/outer.h", '#include "inner.h"\n')
    outer = outer.format(share=on_share(box.work / "sub/deep"))
    box.write("kernel.cl", kernel(before=f'#include "{outer}"'))
    box.env["FAKECL_LOOKS_BESIDE"] = 1
    assert_edit_is_a_miss(box, "sub/deep/inner.h")


def test_parent_of_a_linked_folder_is_found_by_the_text(box):
    box.write("one/real/a.h", '#include "..\\b.h"\n')
    box.write("one/b.h", "int b;\n")
    box.write("two/b.h", "")
    (box.work / "two/linked").symlink_to("../one/real")
    box.write("kernel.cl", kernel(before='#include "one\\real\\a.h"\n#include "two\\linked\\a.h"'))
    box.env["FAKECL_LOOKS_BESIDE"] = 1
    assert_edit_is_a_miss(box, "two/b.h")


def test_working_folder_may_be_on_a_share(box):
    box.work = box.root / "work"
    box.write("kernel.cl", kernel(before="#include <a.h>"))
    steps = [f"chdir={on_share(box.work)}", "options=-I inc -g"]
    assert_edit_is_a_miss(box, "inc/a.h", *steps)


def test_header_that_shadows_another_is_a_miss_and_a_moved_one_a_hit(box):
    box.write("kernel.cl", kernel(before="#include <a.h>"))
    for folder in ["one", "two"]:
        box.write(f"{folder}/inc/a.h", "int a;\n")
    runs = [box.probe(f"options=-I {name}\\inc", "build=kernel.cl") for name in ["one", "two"]]
    box.write("A.H", "int b;\n")
    runs.append(box.probe("options=-I two\\inc", "build=kernel.cl"))
    assert [run.compiles for run in runs] == [1, 0, 1]
    assert runs[1].reports[0]["options"] == "-I two\\inc"


def test_folder_whose_name_a_driver_may_not_read_is_not_taken_for_another(box):
    box.write("kernel.cl", kernel(before="#include <a.h>"))
    for folder, name in [("plain", "a"), ("café", "a"), ("last", "b")]:
        box.write(f"{folder}/a.h", f"int {name};\n")
    compiles = []
    for folder in [b"plain", b"caf\xe9"]:
        box.write("options", b"-I " + folder + b" -I last")
        compiles.append(box.probe("options-in=options", "build=kernel.cl").compiles)
    assert compiles == [1, 1]


def test_header_in_utf_16_is_a_bypass(box):
    box.write("kernel.cl", kernel(before="#include <a.h>"))
    box.write("a.h", '#include "b.h"\n'.encode("utf-16"))
    box.probe()
    assert box.bypasses() == {"unreadable-include": 1}


def test_header_that_changes_during_the_compile_stores_nothing(box):
    box.write("kernel.cl", kernel(before='#include "sub\\a.h"'))
    box.write("sub/a.h", "int a;\n")
    gate = box.gate()
    run = box.start_probe(env={"FAKECL_ON_COMPILE": f"gate:{gate}"})
    gate.wait()
    box.write("sub/a.h", "int b;\n")
    gate.open()
    assert (run.finish().reports[0]["status"], box.entries()) == (0, [])


def rebuilt(dll, path):
    """Writes the DLL as the linker would a second later."""
    image = bytearray(dll.read_bytes())
    stamp = struct.unpack_from("<I", image, 0x3C)[0] + 8
    struct.pack_into("<I", image, stamp, struct.unpack_from("<I", image, stamp)[0] + 1)
    path.unlink(missing_ok=True)
    path.write_bytes(image)


def test_rebuilt_driver_is_a_miss_and_a_moved_one_a_hit(box):
    compiles = [box.probe().compiles]
    moved = box.install(box.driver, box.root / "moved/fake.dll")
    rebuilt(box.driver, box.driver)
    compiles += [
        box.probe().compiles,
        box.probe(env={"OCL_ICD_FILENAMES": on_drive(moved)}).compiles,
    ]
    assert compiles == [1, 1, 0]


def test_driver_replaced_under_a_running_application_gets_none_of_its_entries(box):
    gate = box.gate()
    steps = ["programs=0", "build=kernel.cl", f"gate={gate}", "programs=1", "build=kernel.cl"]
    old = box.start_probe(*steps)
    gate.wait()
    rebuilt(box.driver, box.driver)
    gate.open()
    assert (old.finish().reports[0]["status"], box.entries()) == (0, [])


def test_any_dll_in_the_drivers_folder_is_in_the_key(box):
    compiles = []
    for version in ["1", "1", "2"]:
        box.write("../driver/Unheard-Of.DLL", version)
        compiles.append(box.probe().compiles)
    assert compiles == [1, 0, 1]


def test_compiler_that_the_driver_imports_from_elsewhere_is_in_the_key(box):
    box.install(SUPPORT / "libfake_driver_with_compiler.dll", box.driver)
    compiler = box.install(
        SUPPORT / "compiler/libLLVM-fake.dll", box.root / "on-path/libLLVM-fake.dll"
    )
    box.env["WINEPATH"] = on_drive(compiler.parent)
    compiles = [box.probe().compiles, box.probe().compiles]
    rebuilt(compiler, compiler)
    assert [*compiles, box.probe().compiles] == [1, 0, 1]


def test_compiler_of_a_known_driver_must_be_found_and_may_be_the_programs_own(box, monkeypatch):
    box.env.update(POSE_AS_AMD)
    box.install(SUPPORT / "OpenCL.dll", box.root / "app/OpenCL.dll")
    monkeypatch.setattr("wine.PROBE", box.install(PROBE, box.root / "app/probe.exe"))
    box.probe()
    assert box.bypasses() == {"unknown-driver": 1}
    compiles = []
    for version in ["1", "1", "2"]:
        box.write("../app/AMD_COMGR_2.dll", version)
        compiles.append(box.probe().compiles)
    assert compiles == [1, 0, 1]


def test_drivers_variable_counts_in_any_letter_case(box):
    box.env.update(POSE_AS_POCL)
    names = ["pocl_extra_build_flags", "POCL_EXTRA_BUILD_FLAGS", "UNRELATED"]
    assert [box.probe(env={name: "-DA"}).compiles for name in names] == [1, 0, 1]


def test_variable_that_the_drivers_runtime_has_not_seen_is_a_bypass(box):
    box.env.update(POSE_AS_POCL)
    box.probe("set-for-windows=POCL_EXTRA_BUILD_FLAGS", "build=kernel.cl")
    assert box.bypasses() == {"driver-environment": 1}


@pytest.mark.usefixtures("registry_alone")
def test_intel_gpu_driver_is_known_by_its_dll_whatever_its_platform_is_called(box):
    driver = box.install(box.driver, box.root / "intel/igdrcl64.dll")
    box.env["OCL_ICD_FILENAMES"] = on_drive(driver)
    for name in ["igc64.dll", "igdfcl64.dll"]:
        box.write(f"../intel/{name}", name)
    assert [box.probe(env={"IGC_Optimize": value}).compiles for value in "112"] == [1, 0, 1]


@pytest.mark.usefixtures("registry_alone")
def test_drivers_values_in_the_registry_are_in_the_key(box):
    box.env.update(POSE_AS_INTEL_GPU)
    for name in ["igc64.dll", "igdfcl64.dll"]:
        box.write(f"../driver/{name}", name)
    key = r"HKLM\SOFTWARE\Intel\IGFX\IGC"
    compiles = []
    for value in ["1", "1", "2"]:
        box.run("reg", "add", key, "/v", "Optimize", "/t", "REG_DWORD", "/d", value, "/f")
        compiles.append(box.probe().compiles)
    assert compiles == [1, 0, 1]


def test_no_damaged_entry_reaches_the_driver_and_the_next_run_hits(box):
    plain = box.probe().reports
    [entry] = box.entries()
    whole = entry.read_bytes()
    for damaged in [whole[:-1], whole[:200] + bytes([whole[200] ^ 4]) + whole[201:]]:
        entry.write_bytes(damaged)
        run = box.probe()
        assert (run.reports, run.loads, run.compiles) == (plain, 0, 1)
    assert box.probe().compiles == 0
