"""Drivers, devices, headers and stored bytes change, and no wrong program is served."""

import shutil

import pytest
from harness import POSE_AS_POCL, PROBE, SUPPORT, kernel
from harness.faults import application, start_application

pytestmark = pytest.mark.quick


def install_driver(box, name):
    """Puts a fake driver at a fixed path, as a package manager would."""
    path = box.root / "libdriver.so"
    path.unlink(missing_ok=True)
    shutil.copy(SUPPORT / name, path)
    (box.root / "vendors/driver.icd").write_text(f"{path}\n")
    return path


@pytest.mark.parametrize("name", ["FAKECL_DRIVER_VERSION", "FAKECL_VERSION", "FAKECL_EXTENSIONS"])
def test_upgraded_driver_is_a_miss(box, name):
    application(box)
    box.env[name] = "OpenCL 3.0 upgraded"
    run = application(box)
    assert (run.loads, run.reports) == (0, box.probe(cached=False).reports)


def test_driver_rebuilt_under_the_same_version_is_a_miss(box):
    compiles = []
    for name in ["libfake_driver.so", "libfake_driver_rebuilt.so", "libfake_driver.so"]:
        install_driver(box, name)
        compiles.append(application(box).compiles)
    assert compiles == [1, 1, 0]


def test_driver_replaced_under_a_running_application_gets_none_of_its_entries(box):
    install_driver(box, "libfake_driver.so")
    gate = box.gate()
    steps = ["programs=0", "build=kernel.cl", f"gate={gate}", "programs=1", "build=kernel.cl"]
    old = start_application(box, *steps)
    gate.wait()
    install_driver(box, "libfake_driver_rebuilt.so")
    gate.open()
    old.finish()
    assert application(box).loads == 0


@pytest.mark.parametrize("change", ["edited", "deleted", "shadowed"])
@pytest.mark.usefixtures("each_way_to_capture")
def test_header_that_changes_during_the_compile_stores_nothing(box, change):
    box.write("kernel.cl", kernel(before='#include "a.h"'))
    header = box.write("include/a.h", "int a;\n")
    gate = box.gate()
    env = {"FAKECL_ON_COMPILE": f"gate:{gate}"}
    run = box.start(PROBE, "options=-I include", "build=kernel.cl", env=env)
    gate.wait()
    if change == "deleted":
        header.unlink()
    else:
        box.write(header if change == "edited" else "a.h", "int b;\n")
    gate.open()
    assert run.finish().reports[0]["status"] == 0
    assert box.entries() == []


def test_header_that_changes_before_the_capture_is_stored_as_it_was(box):
    box.env.update(POSE_AS_POCL)
    box.write("kernel.cl", kernel(before='#include "a.h"'))
    box.write("a.h", "int a;\n")
    gate = box.gate()
    run = box.start(PROBE, "build=kernel.cl", f"gate={gate}")
    gate.wait()
    box.write("a.h", "int b;\n")
    gate.open()
    before = run.finish()
    assert box.probe().loads == 0
    box.write("a.h", "int a;\n")
    again = box.probe()
    assert (again.compiles, again.results) == (0, before.results)


@pytest.mark.drivers("intel", "rusticl")
def test_header_that_is_found_through_a_system_folder_is_in_the_key(box):
    header = box.root / "system.h"
    # Only from /usr/include does this name lead to the file.
    box.write("kernel.cl", kernel("VALUE", f"#include <../..{header}>"))
    runs = []
    for value in [1, 1, 2]:
        box.write(header, f"#define VALUE {value}\n")
        runs.append(box.probe())
    assert [run.compiles for run in runs] == [1, 0, 1]
    assert runs[-1].results == box.probe(cached=False).results


@pytest.mark.drivers("intel")
def test_drivers_configuration_in_the_working_folder_is_in_the_key(box):
    relaxed = "#ifdef __FAST_RELAXED_MATH__\n#define VARIANT 1\n#endif"
    box.write("kernel.cl", kernel(before=relaxed))
    assert box.probe().results == [42]
    box.write("cl.cfg", "CL_CONFIG_USE_FAST_RELAXED_MATH = True\n")
    runs = [box.probe(), box.probe()]
    assert [(run.compiles, run.results) for run in runs] == [(1, [43]), (0, [43])]


@pytest.mark.usefixtures("each_way_to_capture")
@pytest.mark.parametrize("stage", ["LOAD", "BUILD_BINARY"])
def test_driver_that_cannot_load_its_own_binaries_is_left_alone(box, stage):
    box.env.update(**{f"FAKECL_ON_{stage}": "fail"})
    runs = [box.probe() for _ in range(4)]
    assert [run.reports for run in runs] == [box.probe(cached=False).reports] * 4
    assert ([call.name for call in runs[-1].calls], box.entries()) == (["build"], [])

    del box.env[f"FAKECL_ON_{stage}"]
    box.probe(env={"CLKILN_MODE": "recache"})
    assert box.probe().compiles == 0


def test_no_kind_of_damage_reaches_the_driver_and_the_next_run_hits(box):
    plain = box.probe(cached=False).reports
    application(box, "variant=1", "build=kernel.cl")
    [other] = box.entries()
    application(box)
    [entry] = set(box.entries()) - {other}
    whole = entry.read_bytes()
    cuts = [whole[:size] for size in [0, 7, len(whole) // 2, len(whole) - 1]]
    flips = [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :] for at in [0, 8, 20, 200, -20]]
    for damaged in [*cuts, *flips, whole + b"\0", bytes(len(whole)), other.read_bytes()]:
        entry.write_bytes(damaged)
        run = application(box)
        assert (run.reports, run.loads, run.compiles) == (plain, 0, 1)
        assert application(box).compiles == 0


@pytest.mark.drivers("pocl", "pocl7")
def test_damaged_file_in_the_drivers_cache_is_not_stored(box):
    assert box.probe(cached=False).results == [42]
    libraries = list(box.driver_cache.rglob("*.so"))
    assert libraries
    for library in libraries:
        library.write_bytes(library.read_bytes()[:2000])
    box.probe("launch=0", "build=kernel.cl")
    box.empty_driver_cache()
    run = box.probe()
    assert (run.results, run.compiles) == ([42], 0)


@pytest.mark.drivers("fake", "pocl", "intel")
def test_warnings_show_on_every_hit(box):
    box.write("kernel.cl", kernel(before="#warning mind the gap"))
    box.probe("launch=0", "build=kernel.cl")
    run = box.probe("launch=0", "contexts=2", "build=kernel.cl")
    assert run.compiles == 0
    assert ["mind the gap" in report["log"] for report in run.reports] == [True, True]


@pytest.mark.parametrize("name", ["R7 240/340", "../../up", "/", 'é "*\t'])
def test_device_may_have_any_name(box, name):
    box.env.update(FAKECL_DEVICES=name, CLKILN_DUMP=box.root / "dump/here")
    plain, cold, warm = box.three_ways(PROBE, "build=kernel.cl")
    assert (cold.reports, warm.reports, warm.compiles) == (plain.reports, plain.reports, 0)
    assert {path.parent.name for path in (box.root / "dump").rglob("*") if path.is_file()} == {
        "here"
    }


@pytest.mark.parametrize("steps", [["devices=all"], ["devices=0", "build=kernel.cl", "devices=1"]])
def test_one_compile_serves_two_identical_cards(box, steps):
    box.env["FAKECL_DEVICES"] = "A,A"
    run = application(box, *steps, "build=kernel.cl")
    assert run.reports == box.probe(*steps, "build=kernel.cl", cached=False).reports
    assert [call.devices for call in run.calls if call.name == "build"] == [1]


def test_different_devices_in_one_context_each_get_their_own_binary(box):
    box.env["FAKECL_DEVICES"] = "A,B,C:cpu"
    application(box, "devices=all", "build=kernel.cl")
    for order in ["2,0,1", "1"]:
        steps = [f"devices={order}", "build=kernel.cl"]
        run = application(box, *steps)
        assert (run.reports, run.compiles) == (box.probe(*steps, cached=False).reports, 0)
        assert len(set(run.results)) == len(order.split(","))


def test_context_at_a_reused_address_gets_nothing_of_the_old_one(box):
    box.env["FAKECL_DEVICES"] = "A,B"
    turns = [[f"devices={i % 2}", f"variant={i % 3}", "build=kernel.cl"] for i in range(60)]
    steps = [step for turn in turns for step in turn]
    run = application(box, *steps)
    assert (run.reports, run.compiles) == (box.probe(*steps, cached=False).reports, 6)
