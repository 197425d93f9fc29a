"""The shim, and the choice between it and the layer."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness import LAYER, PROBE, kernel, require_program

APPS = Path(__file__).parent / "apps"
SHIM = LAYER.parent / "shim"
SHIM_ONLY = ["--via", "shim", "--wait"]


def system_loader():
    return Path(
        re.search(r"libOpenCL\.so\.1 => (\S+)", subprocess.check_output(["ldd", PROBE], text=True))[
            1
        ]
    )


@pytest.fixture
def deaf_loader(box):
    """The folder of a real loader that, like the CUDA toolkit's, has never heard of layers."""
    code = system_loader().read_bytes().replace(b"OPENCL_LAYERS", b"OPENCL_UNUSED")
    loader = box.write("toolkit/libOpenCL.so.1", code)
    loader.with_name("libOpenCL.so").symlink_to(loader.name)
    return loader.parent


def hits_and_misses(box):
    stats = box.stats()
    assert stats["bypassed"] == stats["errors"] == 0
    return stats["hits"], stats["misses"]


def test_shim_exports_the_loaders_functions_with_their_versions():
    def exports(library):
        symbols = subprocess.check_output(["nm", "-D", "--defined-only", library], text=True)
        return set(re.findall(r" [TW] (\S+)", symbols))

    ours = exports(SHIM / "libOpenCL.so.1")
    assert len(ours) > 100
    assert ours >= exports(system_loader())
    assert all(re.fullmatch(r"cl\w+@@OPENCL_\d\.\d", symbol) for symbol in ours)


@pytest.mark.quick
@pytest.mark.drivers("fake", "pocl", "intel")
def test_shim_caches_above_the_users_layers(box):
    uncached, cold, warm = box.three_ways(PROBE, "build=kernel.cl", flags=SHIM_ONLY)
    assert (cold.compiles, warm.compiles, warm.loads) == (1, 0, 1)
    assert uncached.results == cold.results == warm.results


@pytest.mark.quick
@pytest.mark.drivers("fake", "pocl")
def test_run_chooses_the_shim_for_a_loader_that_ignores_layers(box, deaf_loader):
    box.env["LD_LIBRARY_PATH"] = deaf_loader
    assert box.probe(flags=["--via", "layer"]).calls == []
    assert hits_and_misses(box) == (0, 0)
    _, cold, warm = box.three_ways(PROBE, "build=kernel.cl")
    assert (cold.compiles, warm.compiles, warm.loads) == (1, 0, 1)


def test_run_leaves_the_library_path_alone_for_a_loader_that_takes_layers(box):
    assert box.run("sh", "-c", "echo ${LD_LIBRARY_PATH-unset}").stdout == "unset\n"


@pytest.mark.parametrize("name", ["libOpenCL.so", "libOpenCL.so.1"])
def test_shim_serves_applications_that_dlopen_the_loader(box, deaf_loader, name):
    box.env.update(LD_LIBRARY_PATH=deaf_loader, TEST_LOADER_NAME=name, PYTHONPATH=APPS)
    code = f"""import raw_opencl as cl
program = cl.Session().program({kernel().encode()!r})
assert cl.call("clBuildProgram", program, 0, None, None, None, None) == 0
assert {str(deaf_loader)!r} in open("/proc/self/maps").read()"""
    assert [box.run(sys.executable, "-B", "-c", code).compiles for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(
    "tag", ["--enable-new-dtags", "--disable-new-dtags"], ids=["runpath", "rpath"]
)
def test_loader_that_the_program_itself_names_is_the_one_served(box, deaf_loader, tag):
    source = APPS / "one_build.c"
    link = [deaf_loader / "libOpenCL.so.1", f"-Wl,{tag},-rpath,$ORIGIN/toolkit"]
    subprocess.run([require_program("cc"), source, "-o", box.work / "app", *link], check=True)
    runs = [box.run("app", env={"PATH": box.work}) for _ in range(2)]
    assert [run.compiles for run in runs] == [1, 0]
    assert str(deaf_loader) in runs[1].stdout


@pytest.mark.quick
def test_layer_and_shim_together_cache_once(box):
    box.env["OPENCL_LAYERS"] = f"{box.env['OPENCL_LAYERS']}:{LAYER}"
    assert [box.probe(flags=SHIM_ONLY).compiles for _ in range(2)] == [1, 0]
    assert hits_and_misses(box) == (1, 1)


def test_users_layers_are_in_the_key_under_the_shim_too(box):
    runs = [box.probe(flags=["--wait", "--via", via]) for via in ("layer", "shim")]
    assert [run.compiles for run in runs] == [1, 0]


@pytest.mark.quick
def test_children_stay_cached_under_the_shim(box, deaf_loader):
    box.env["LD_LIBRARY_PATH"] = deaf_loader
    assert box.probe("build=kernel.cl", "exec", PROBE, "build=kernel.cl").compiles == 1
    assert hits_and_misses(box) == (1, 1)


def test_run_inside_run_adds_nothing(box, deaf_loader):
    box.env["LD_LIBRARY_PATH"] = deaf_loader
    show = ["sh", "-c", "echo $LD_LIBRARY_PATH $OPENCL_LAYERS"]
    assert box.run(box.command, "run", "--", *show).stdout == box.run(*show).stdout


def test_env_chooses_the_shim_too(box, deaf_loader):
    box.env["LD_LIBRARY_PATH"] = deaf_loader
    job = f'eval "$("{box.command}" env)"; "{PROBE}" build=kernel.cl; "{PROBE}" build=kernel.cl'
    assert box.run("sh", "-ec", job, cached=False).compiles == 1
    assert hits_and_misses(box) == (1, 1)


def test_shim_without_its_layer_is_a_plain_loader(box):
    folder = shutil.copytree(SHIM, box.work / "elsewhere/shim", symlinks=True)
    run = box.probe(cached=False, env={"LD_LIBRARY_PATH": folder})
    assert (run.compiles, run.results) == (1, box.probe(cached=False).results)
