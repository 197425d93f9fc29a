"""The wheel is a whole installation, and its module turns clkiln on inside a running script."""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from harness import BUILD, POSE_AS_POCL, PROBE, REPOSITORY, kernel, require_program
from harness.fleet import patient
from harness.notices import check_notices
from test_manual import install_lines
from test_shim import system_loader

pytestmark = pytest.mark.wide

APPS = Path(__file__).parent / "apps"
ENABLE = "import clkiln\nassert clkiln.enable()\n"
LOAD = "import raw_opencl as cl\n"
BUILD_ONE = f"""program = cl.Session().program({kernel().encode()!r})
assert cl.call("clBuildProgram", program, 0, None, None, None, None) == 0
"""
BUILD_FOUR = "".join(BUILD_ONE.replace("42", str(value)) for value in range(4))
PIP_VARIABLES = {"CLKILN_BUILD": str(BUILD), "PIP_NO_INDEX": "1", "PIP_NO_CACHE_DIR": "1"}


def container():
    return [require_program("unshare"), "--map-root-user", "--pid", "--fork", "--mount-proc"]


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """Installed by the README's line, from the build under test. It sees the system's PyOpenCL."""
    folder = tmp_path_factory.mktemp("python") / "my env"
    make = [sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", folder]
    subprocess.run(make, check=True)
    pip = 'pip() { "$0/bin/python" -m pip "$@"; }\n'
    env = {**os.environ, **PIP_VARIABLES}
    lines = pip + install_lines("pip ")
    subprocess.run(["sh", "-ec", lines, folder], cwd=REPOSITORY, env=env, check=True)
    return folder


@pytest.fixture
def python(box, venv):
    """Runs code in that environment, which is not on PATH."""
    box.command = venv / "bin/clkiln"
    box.env["PYTHONPATH"] = APPS
    box.env["PYTHONDONTWRITEBYTECODE"] = "1"

    def run(code, *prefix, cached=False, **how):
        return box.run(*prefix, venv / "bin/python", "-c", code, cached=cached, **how)

    return run


def loader_copy(box, name, takes_layers):
    """A real loader, renamed as a wheel's is, or ignoring layers as the CUDA toolkit's does."""
    code = system_loader().read_bytes()
    if not takes_layers:
        code = code.replace(b"OPENCL_LAYERS", b"OPENCL_UNUSED")
    return box.write(name, code.replace(b"libOpenCL.so.1", Path(name).name.encode()))


@pytest.mark.drivers("pocl", "intel")
def test_pyopencl_script_compiles_nothing_on_its_second_run(box, python):
    script = ENABLE + (APPS / "pyopencl_build.py").read_text()
    cold = python(script)
    box.empty_driver_cache()
    for cache in set(box.cache.parent.iterdir()) - {box.cache}:  # PyOpenCL's
        shutil.rmtree(cache)
    warm = python(script)
    assert (cold.compiles, warm.compiles, warm.helper_compiles) == (1, 0, 0)
    assert cold.stdout == warm.stdout == "@result 5.0\n"
    assert "clkiln" not in warm.stderr


def test_the_installation_is_typed_and_has_the_notices(box, venv):
    [packages] = venv.glob("lib/python*/site-packages")
    assert (packages / "clkiln/py.typed").exists()
    check_notices(*packages.glob("clkiln-*.dist-info/licenses/copyright"))
    box.command = venv / "bin/clkiln"
    assert [box.probe(flags=["--via", via]).compiles for via in ("layer", "shim")] == [1, 0]


def test_flush_finishes_the_work_and_stats_count_it(box, python):
    box.env.update(POSE_AS_POCL)
    code = """import json
before = clkiln.stats()
print(json.dumps([before, clkiln.flush(), clkiln.stats(), list(clkiln.Stats.__annotations__)]))"""
    before, flushed, after, typed = json.loads(python(ENABLE + LOAD + BUILD_ONE + code).stdout)
    assert (before["pending"], before["entries"], flushed) == (1, 0, True)
    assert (after["pending"], after["entries"], after["misses"]) == (0, 1, 1)
    assert set(typed) == set(after)


def test_a_script_that_is_a_container_s_only_process_keeps_its_work(box, python):
    box.env.update(POSE_AS_POCL)
    assert [python(ENABLE + LOAD + BUILD_ONE, *container()).compiles for _ in range(2)] == [1, 0]


@pytest.mark.parametrize(
    "ending", ["", "import os\nclkiln.flush()\nos._exit(0)"], ids=["exit", "flush"]
)
def test_a_container_s_script_uploads_its_order(box, python, ending):
    box.clkiln("keygen", "fleet.key")
    box.env.update(
        CLKILN_REMOTE=patient(f"file://{box.root}/shared"), CLKILN_SIGNING_KEY="fleet.key"
    )
    assert python(ENABLE + LOAD + BUILD_FOUR + ending, *container()).compiles == 4
    assert len(list(box.cache.glob("v1/??/*.order"))) == 1
    # Each entry has the note of its key beside it.
    assert (len(list(box.root.glob("shared/??/*"))), box.stats()["pending"]) == (4 + 4 + 1, 0)


@pytest.mark.drivers("pocl")
def test_a_container_s_script_keeps_the_code_of_a_new_launch(box, python):
    code = f"""session = cl.Session()
program = session.program({kernel().encode()!r})
cl.call("clBuildProgram", program, 0, None, None, None, None)
answer = cl.must(cl.create("clCreateKernel", program, b"answer"))
"""
    for size in (4, 2):
        launch = f"assert session.launch(answer, sizes=(4, {size})) == (0, [42] * 4)"
        python(ENABLE + LOAD + code + launch, *container())
        box.empty_driver_cache()
        assert box.stats()["pending"] == 0
    assert python(ENABLE + LOAD + code).compiles == 0
    assert sorted(so.parent.name[0] for so in box.driver_cache.rglob("*.so")) == ["2", "4"]


def test_it_works_from_the_folder_of_pip_s_target_option(box):
    target = box.root / "my modules"
    pip = [sys.executable, "-m", "pip", "install", "--target", target, REPOSITORY]
    subprocess.run(pip, env={**os.environ, **PIP_VARIABLES}, check=True)
    box.env.update(POSE_AS_POCL, PYTHONPATH=f"{target}:{APPS}", PYTHONDONTWRITEBYTECODE="1")
    script = [sys.executable, "-c", ENABLE + LOAD + BUILD_ONE]
    assert [box.run(*script, cached=False).compiles for _ in range(2)] == [1, 0]


def test_replacing_the_layer_under_a_script_gives_no_warning(python, venv):
    layer = str(venv / "libexec/clkiln/libclkiln-layer.so")
    replace = f"import os, shutil\nos.rename(shutil.copy({layer!r}, {layer + '.new'!r}), {layer!r})"
    assert python(ENABLE + LOAD + BUILD_ONE + replace).stderr == ""


def test_children_are_cached_too(python):
    child = f"import subprocess\nsubprocess.run([{str(PROBE)!r}, 'build=kernel.cl'], check=True)\n"
    assert python(ENABLE + LOAD + BUILD_ONE + child).compiles == 1


def test_it_may_follow_an_import_and_may_be_repeated(python):
    runs = [python(LOAD + ENABLE + BUILD_ONE + ENABLE, cached=each) for each in (False, True)]
    assert [(run.compiles, run.stderr) for run in runs] == [(1, ""), (0, "")]


@pytest.mark.drivers("fake", "pocl", "intel")
def test_after_opencl_has_started_it_says_that_it_is_too_late(python):
    run = python(LOAD + "cl.Session()\nimport clkiln\nprint(clkiln.enable())")
    assert run.stdout == "False\n"
    assert "<string>:4: NotCachingWarning" in run.stderr
    assert "too late" in run.stderr


@pytest.mark.parametrize("name", ["libOpenCL.so.1", "libOpenCL.so"])
def test_a_loader_that_ignores_layers_gets_the_shim(box, python, name):
    loader = loader_copy(box, "toolkit/libOpenCL.so.1", takes_layers=False)
    loader.with_name("libOpenCL.so").symlink_to(loader.name)
    box.env.update(LD_LIBRARY_PATH=loader.parent, TEST_LOADER_NAME=name)
    served = f"assert {str(loader)!r} in open('/proc/self/maps').read()"
    assert [python(ENABLE + LOAD + BUILD_ONE + served).compiles for _ in range(2)] == [1, 0]

    late = python(LOAD + "import clkiln\nprint(clkiln.enable())")
    assert late.stdout == "False\n"
    assert f"too late, since an import has loaded {loader}" in late.stderr


@pytest.mark.parametrize("takes_layers", [True, False])
def test_a_module_with_a_loader_of_its_own_is_cached(box, python, takes_layers):
    loader = loader_copy(box, "site/module.libs/libOpenCL-1.so", takes_layers)
    module = box.work / "site/module.so"
    link = [loader, "-Wl,-rpath,$ORIGIN/module.libs", "-o", module]
    subprocess.run(["cc", "-shared", "-fPIC", APPS / "one_build.c", *link], check=True)
    box.env["PYTHONPATH"] = module.parent
    code = f"""import ctypes
assert ctypes.CDLL({str(module)!r}).main() == 0
assert {str(system_loader().resolve())!r} not in open('/proc/self/maps').read()"""
    assert [python(ENABLE + code).compiles for _ in range(2)] == [1, 0]


def test_a_loader_that_it_could_not_reach_is_reported_at_exit(box, python):
    box.env["TEST_LOADER_NAME"] = loader_copy(box, "opt/libOpenCL.so.1", takes_layers=False)
    assert "clkiln has cached nothing here" in python(ENABLE + LOAD + BUILD_ONE).stderr


def test_a_bad_setting_is_reported_and_fails_nothing(python):
    run = python(ENABLE + LOAD + BUILD_ONE, env={"CLKILN_MAX_SIZE": "5 gigs"})
    assert '"5 gigs" is not a size' in run.stderr


def test_pip_names_the_package_that_a_build_from_source_lacks(tmp_path):
    """From a source archive, so that this also shows that one can be configured."""
    make = "import sys, wheel_backend; print(wheel_backend.build_sdist(sys.argv[1]))"
    env = {**os.environ, "PYTHONPATH": str(REPOSITORY / "python")}
    name = subprocess.check_output([sys.executable, "-Bc", make, tmp_path], env=env, text=True)
    with tarfile.open(tmp_path / name.strip()) as archive:
        assert any(member.endswith("/python/clkiln/py.typed") for member in archive.getnames())

    toolchain = tmp_path / "no-headers.cmake"
    toolchain.write_text("set(CMAKE_IGNORE_PATH /usr/include /usr/local/include /include)\n")
    env = {**os.environ, "CMAKE_TOOLCHAIN_FILE": str(toolchain), "PIP_NO_CACHE_DIR": "1"}
    pip = [sys.executable, "-m", "pip", "wheel", "--no-index", name.strip()]
    done = subprocess.run(pip, cwd=tmp_path, env=env, capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert "install opencl-c-headers" in " ".join(done.stderr.split())
