"""The instruments themselves: a counter that missed compiles would pass every other test."""

import signal

import pytest
from harness import POSE_AS_OPENCL_1_2, PROBE, kernel


@pytest.mark.drivers("fake", "pocl", "pocl7", "intel", "rusticl", "oclgrind", "nvidia")
def test_counter_sees_each_build(box):
    run = box.probe("contexts=2", "build=kernel.cl", cached=False)
    assert [(call.program, call.name, call.devices) for call in run.calls] == [
        ("probe", "build", 1)
    ] * 2
    assert box.driver == "fake" or run.results == [42, 42]


@pytest.mark.quick
def test_counter_sees_compiles_and_links_with_their_devices(box):
    box.write("part.cl", "int part(void) { return 1; }")
    run = box.probe(
        "devices=all", "link=kernel.cl,part.cl", cached=False, env={"FAKECL_DEVICES": "A,B"}
    )
    assert [call[2:] for call in run.calls] == [("compile", 2), ("compile", 2), ("link", 2)]
    assert len(set(run.results)) == 2


@pytest.mark.quick
def test_fake_result_follows_source_options_headers_and_device(box):
    def result(*steps, **env):
        return box.probe(*steps, "build=kernel.cl", cached=False, env=env).results[0]

    box.write("kernel.cl", kernel(before='#include "a.h"'))
    box.write("a.h", "one")
    first = result()
    assert result() == result(**POSE_AS_OPENCL_1_2) == first
    others = [result("variant=1"), result("options=-DX"), result(FAKECL_DEVICES="Other")]
    box.write("a.h", "two")
    assert len({first, *others, result()}) == 5


def test_fake_driver_fails_crashes_and_waits_as_told(box):
    box.write("bad.cl", kernel(before="#pragma FAKECL_ON_COMPILE=fail"))
    assert box.probe("build=bad.cl", cached=False).reports[0]["status"] == -11
    box.probe(cached=False, env={"FAKECL_ON_COMPILE": "crash"}, status=-signal.SIGABRT)

    gate = box.gate()
    box.env["FAKECL_ON_COMPILE"] = f"gate:{gate}"
    run = box.start(PROBE, "build=kernel.cl", cached=False)
    gate.wait()
    assert run.process.poll() is None
    gate.open()
    assert len(run.finish().results) == 1


def test_sandbox_ends_processes_that_detached(box):
    gate = box.gate()
    box.probe(f"idle-child={gate}", cached=False)
    gate.wait()
    assert len(box.processes()) == 1
    box.close()
    assert box.processes() == []
