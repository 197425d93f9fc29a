"""What is recorded, and that a replay gives what the application's own compile would have."""

import shutil
import sys
import textwrap
from pathlib import Path

import pytest
from harness import PROBE, REPOSITORY, kernel

RECORD = {"CLKILN_RECORD": "1"}
APPS = Path(__file__).parent / "apps"


def recordings(box):
    return sorted(box.cache.rglob("*.recording"))


def with_recordings_only(box, driver=None, cache="cache"):
    """Another machine, which runs the application in the same folder."""
    other = box.another_machine(driver)
    other.work = box.work
    other.cache = other.env["CLKILN_DIR"] = other.root / cache
    for recording in recordings(box):
        copy = other.cache / recording.relative_to(box.cache)
        for folder in reversed(copy.parents[:3]):
            folder.mkdir(mode=0o700, exist_ok=True)
        shutil.copy(recording, copy)
    return other


def warm_without_files(box, status=0):
    """Warms while the working folder and all in it are away."""
    away = box.work.rename(box.work.with_name("away"))
    run = box.clkiln("warm", "--json", cwd=box.home, status=status)
    assert not box.work.exists()
    away.rename(box.work)
    return run


def check_replay(box, *command, driver=None, cache="cache"):
    box.run(*command, env=RECORD, flags=["--no-wait"])
    other = with_recordings_only(box, driver, cache)
    assert warm_without_files(other).json()["problems"] == []
    warm = other.run(*command)
    other.empty_driver_cache()
    assert (warm.compiles, warm.stdout) == (0, other.run(*command, cached=False).stdout)
    return warm


def script(code):
    prelude = f"import ctypes, sys; sys.path.insert(0, {str(APPS)!r})\n"
    prelude += "import raw_opencl as cl, spirv\nsession = cl.Session()\n"
    return sys.executable, "-B", "-c", prelude + textwrap.dedent(code)


def embedding(name):
    """An application that compiles with one embedded header."""
    return script(f"""
        program = session.program(b'#include "{name}"\\nint f(void) {{ return V; }}')
        header = cl.words([session.program(b"#define V 5")])
        names = cl.strings([b"{name}"])
        print(cl.call("clCompileProgram", program, 0, None, None, 1, header, names, None, None))
    """)


@pytest.mark.quick
def test_nothing_is_recorded_unless_asked_and_hits_record_too(box):
    box.probe()
    assert recordings(box) == []
    assert box.probe(env=RECORD).compiles == 0
    assert len(recordings(box)) == 1


@pytest.mark.quick
def test_one_recording_serves_all_devices_and_is_not_rewritten(box):
    box.probe(env={**RECORD, "FAKECL_DEVICES": "one"})
    [recording] = recordings(box)
    before = recording.stat()
    box.probe(env={**RECORD, "FAKECL_DEVICES": "another"})
    assert recordings(box) == [recording]
    assert recording.stat().st_ino == before.st_ino
    assert recording.stat().st_mtime_ns > before.st_mtime_ns


@pytest.mark.quick
def test_failed_and_bypassed_builds_and_read_only_runs_record_nothing(box):
    box.write("bad.cl", "#error no\n")
    box.write("dated.cl", kernel("sizeof __DATE__"))
    box.probe("build=bad.cl", "build=dated.cl", env=RECORD)
    box.probe(env={**RECORD, "CLKILN_MODE": "read-only"})
    assert recordings(box) == []


@pytest.mark.quick
def test_recordings_stay_within_the_size_limit(box):
    limit = 30_000
    box.probe(
        "programs=100", "print=0", "build=kernel.cl", env={**RECORD, "CLKILN_MAX_SIZE": limit}
    )
    files = [*recordings(box), *box.cache.rglob("*.entry")]
    assert 0 < len(recordings(box)) < 100
    assert sum(file.stat().st_size for file in files) <= limit * 1.1


@pytest.mark.quick
def test_a_damaged_recording_is_reported_and_can_be_recorded_again(box):
    box.probe(env=RECORD)
    [recording] = recordings(box)
    recording.write_bytes(recording.read_bytes()[:-1])
    assert "damaged" in box.clkiln("warm").stderr
    box.probe(env=RECORD)
    assert box.clkiln("warm", "--json").json()["cached"] == 1


@pytest.mark.quick
@pytest.mark.parametrize("cache", ["cache", "a cache, é"])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("inc/h.h", ""),
        ("h.h", "-I inc"),
        ("h.h", "-I{work}/absent -I {work}/inc"),
        ("../inc/h.h", "-I {work}/empty"),
        ("../work/inc/h.h", ""),
        ("{work}/inc/h.h", ""),
        ("h.h", "-I {work}/link -I inc"),
        ("../h.h", "-I deep-link"),
    ],
)
def test_headers_need_not_exist_however_they_were_found(box, name, options, cache):
    box.write("inc/h.h", "int h;\n")
    for folder in ("empty", "inc/deep"):
        (box.work / folder).mkdir()
    (box.work / "link").symlink_to(box.work / "inc")
    (box.work / "deep-link").symlink_to("inc/deep")
    box.write("kernel.cl", kernel(before=f'#include "{name.format(work=box.work)}"'))
    options = options.format(work=box.work)
    assert check_replay(box, PROBE, f"options={options}", "build=kernel.cl", cache=cache).results


@pytest.mark.quick
@pytest.mark.parametrize("before", ["\ufeff", 'constant char word[] = "ERROR";\n'])
def test_an_absolute_include_is_moved_after_a_bom_or_a_plain_string(box, before):
    box.write("h.h", "int h;\n")
    box.write("kernel.cl", f'{before}#include "{box.work}/h.h"\n' + kernel())
    assert check_replay(box, PROBE, "build=kernel.cl").results


@pytest.mark.quick
def test_other_files_on_the_warming_machine_do_not_count(box):
    header = box.write("inc/h.h", "int recorded;\n")
    box.write("kernel.cl", kernel(before='#include "h.h"'))
    steps = (f"options=-I {box.work}/first -I {box.work}/inc", "build=kernel.cl")
    expected = box.probe(*steps, env=RECORD).reports
    other = with_recordings_only(box)
    shadow = box.write("first/h.h", "int shadow;\n")
    header.write_text("int changed;\n")
    other.clkiln("warm")
    assert header.read_text() == "int changed;\n"
    assert other.probe(*steps).compiles == 1
    shadow.unlink()
    header.write_text("int recorded;\n")
    warm = other.probe(*steps)
    assert (warm.compiles, warm.reports) == (0, expected)


@pytest.mark.quick
def test_the_namespace_and_build_options_are_those_of_the_recorded_run(box):
    settings = {"CLKILN_NAMESPACE": "n", "CLKILN_BUILD_OPTIONS": "-DX"}
    box.write("inc/h.h", "int h;\n")
    box.write("kernel.cl", kernel(before='#include "h.h"'))
    steps = (f"options=-I{box.work}/inc", "build=kernel.cl")
    expected = box.probe(*steps, env=RECORD | settings).reports
    other = with_recordings_only(box)
    warm_without_files(other)
    warm = other.probe(*steps, env=settings)
    assert (warm.compiles, warm.reports) == (0, expected)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("header", "options", "reason"),
    [
        ("constant char name[] = __FILE__;\n", "", "must be in place"),
        ("int h;\n", "-g", "must be in place"),
        ('#include "{work}/far.h"\n', "", "far.h is not as it was"),
    ],
)
def test_what_cannot_be_moved_is_warmed_only_in_place(box, header, options, reason):
    box.write("far.h", "int far;\n")
    box.write("h.h", header.format(work=box.work))
    box.write("kernel.cl", kernel(before='#include "h.h"'))
    steps = (f"options={options}", "build=kernel.cl")
    box.probe(*steps, env=RECORD)
    other = with_recordings_only(box)
    refused = warm_without_files(other)
    assert (refused.json()["skipped"], refused.helper_compiles) == (1, 0)
    assert reason in refused.stderr
    other.clkiln("warm", cwd=other.home)
    assert other.probe(*steps).compiles == 0


@pytest.mark.quick
def test_a_link_replays_even_if_the_recordings_of_its_inputs_have_gone(box):
    box.write("h.h", "int h;\n")
    box.write("part.cl", '#include "h.h"\n')
    box.probe("link=kernel.cl,part.cl", env=RECORD)
    for recording in sorted(recordings(box), key=lambda path: path.stat().st_mtime_ns)[:2]:
        recording.unlink()
    other = with_recordings_only(box)
    assert warm_without_files(other).helper_compiles == 3
    assert other.probe("link=kernel.cl,part.cl").compiles == 0


def test_embedded_headers_replay(box):
    assert check_replay(box, *embedding("sub/e.h")).stdout == "0\n"


@pytest.mark.parametrize("name", ["../../e.h", "a/../../e.h", "{work}/e.h"])
def test_an_embedded_header_whose_name_leads_out_reaches_no_driver(box, name):
    box.run(*embedding(name.format(work=box.work)), env=RECORD)
    run = with_recordings_only(box).clkiln("warm", "--json")
    assert (run.json()["skipped"], run.helper_compiles) == (1, 0)


def write_tangled_program(box):
    """Its result is 7. One header is reached by three paths, and warns."""
    once = box.write("inc/once.h", "#pragma once\n#warning once\nint base(void) { return 3; }\n")
    (box.work / "inc/soft.h").symlink_to("once.h")
    (box.work / "hard.h").hardlink_to(once)
    box.write("inc/sub/top.h", '#include "../once.h"\n#include "soft.h"\n#include "beside.h"\n')
    box.write("inc/sub/beside.h", '#if !__has_include("no.h")\n#define MORE 4\n#endif\n#warning\n')
    box.write("kernel.cl", kernel("base() + MORE", '#include <sub/top.h>\n#include "hard.h"'))
    return f"options=-I {box.work}/inc -I .", "build=kernel.cl"


@pytest.mark.wide
@pytest.mark.drivers("pocl")
def test_a_program_recorded_on_pocl_is_warmed_for_intel_with_its_headers_gone(box):
    warm = check_replay(box, PROBE, *write_tangled_program(box), driver="intel", cache="a cache")
    assert warm.results == [7]
    assert f"{box.work}/inc/" in warm.reports[0]["log"]


@pytest.mark.drivers("intel")
def test_pocl_is_warmed_in_a_private_driver_cache_with_the_headers_gone(box):
    steps = write_tangled_program(box)
    box.write("second/inc/sub/top.h", "#define VALUE 9\n")
    box.write("second/kernel.cl", kernel("VALUE", "#include <sub/top.h>"))
    steps += ("chdir=second", "options=-I inc", "build=kernel.cl")
    box.probe(*steps, env=RECORD)
    other = with_recordings_only(box, "pocl", "a cache")
    warm_without_files(other)
    assert not list(other.driver_cache.rglob("*.bc"))
    warm = other.probe(*steps)
    assert (warm.compiles, warm.results) == (0, [7, 9])
    assert f"{box.work}/inc/" in warm.reports[0]["log"]
    assert ".tmp" not in warm.stdout


@pytest.mark.drivers("fake", "pocl", "intel")
def test_compile_and_link_chains_replay(box):
    box.write("inc/value.h", "#define VALUE 6\n")
    box.write("part.cl", '#include "value.h"\nint part(void) { return VALUE; }\n')
    box.write("kernel.cl", kernel("part()", "int part(void);"))
    options = f"options=-cl-kernel-arg-info -I {box.work}/inc"
    assert check_replay(box, PROBE, options, "link=kernel.cl,part.cl").results


@pytest.mark.drivers("intel")
@pytest.mark.wide
def test_il_replays_with_its_constants_and_is_skipped_where_there_is_no_il(box):
    application = script("""
        il = spirv.module()
        program = cl.must(cl.create("clCreateProgramWithIL", session.context, il, len(il)))
        value = ctypes.byref(ctypes.c_uint32(5))
        cl.call("clSetProgramSpecializationConstant", program, spirv.CONSTANT_ID, 4, value)
        cl.call("clBuildProgram", program, 0, None, None, None, None)
        print(cl.must(session.launch(cl.must(cl.create("clCreateKernel", program, b"first"))))[0])
    """)
    assert check_replay(box, *application).stdout == "5\n"
    assert "takes no IL" in with_recordings_only(box, "oclgrind").clkiln("warm").stderr


@pytest.mark.drivers("intel")
def test_opencv_recorded_on_one_cache_compiles_nothing_on_another(box):
    application = (sys.executable, REPOSITORY / "bench/apps/opencv_app.py")
    opencv = {"OPENCV_OPENCL_DEVICE": ":CPU:", "OPENCV_OPENCL_CACHE_ENABLE": "0"}
    cold = box.run(*application, env=RECORD | opencv)
    other = with_recordings_only(box)
    assert other.clkiln("warm").helper_compiles == cold.compiles > 0
    warm = other.run(*application, env=opencv)
    assert (warm.compiles, warm.stdout.split()[1]) == (0, cold.stdout.split()[1])
