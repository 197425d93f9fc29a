"""Other projects build against the library: installed and moved, or fetched. So does its manual."""

import os
import re
import shlex
import shutil
import subprocess

import pytest
from harness import BUILD, REPOSITORY

pytestmark = pytest.mark.wide

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]


def call(*command, **how):
    words = [str(word) for word in command]
    done = subprocess.run(words, capture_output=True, text=True, check=False, **how)
    assert done.returncode == 0, f"{words}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("package")
    call("cmake", "--install", BUILD, "--prefix", folder / "installed")
    return (folder / "installed").rename(folder / "moved away")


def build_consumer(name, folder, *settings):
    """Builds a copy of a project of tests/consumers, outside the checkout."""
    source = shutil.copytree(REPOSITORY / "tests/consumers" / name, folder / name)
    shutil.copy(REPOSITORY / "examples/one_call.c", source)
    call("cmake", "-G", "Ninja", "-S", source, "-B", source / "build", *settings)
    call("cmake", "--build", source / "build", "--parallel", "2")
    return source / "build"


def exported(library, *flags):
    lines = call("nm", "--defined-only", "--extern-only", *flags, library).splitlines()
    return {line.split()[-1].split("@")[0] for line in lines if len(line.split()) == 3}


def test_shared_library_exports_the_header_and_needs_only_libc(prefix):
    header = (prefix / "include/clkiln/clkiln.h").read_text()
    declared = set(re.findall(r"^CLKILN_API [^(]*?(\w+)\(", header, re.MULTILINE))
    library = next(prefix.glob("lib*/**/libclkiln.so"))
    assert exported(library, "--dynamic") == declared | {"CLKILN_0.1"}
    needed = re.findall(r"NEEDED.*\[(.*?)[.-]", call("readelf", "--dynamic", library))
    assert set(needed) <= {"libc", "libm", "ld"}


def test_static_library_keeps_its_c_dependencies_to_itself(prefix):
    symbols = exported(next(prefix.glob("lib*/**/libclkiln.a")))
    assert "clkiln_build" in symbols
    assert not [name for name in symbols if re.match("ZSTD|crypto_|sodium_|XXH", name)]


@pytest.mark.drivers("pocl")
def test_c_project_finds_the_package_and_the_library_its_helper(box, prefix, tmp_path):
    build = build_consumer("c", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    box.env["POCL_KERNEL_CACHE"] = "0"  # Then only the helper can capture.
    cold = box.run(build / "shared", cached=False)
    box.run(prefix / "bin/clkiln", "flush", cached=False)
    box.empty_driver_cache()
    warm = box.run(build / "static", cached=False)
    assert (cold.stdout, cold.compiles, cold.exports) == ("42\n", 1, 0)
    assert (warm.stdout, warm.compiles) == ("42\n", 0)


def test_cpp_project_finds_the_package(box, prefix, tmp_path):
    build = build_consumer("cpp", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    runs = [box.run(build / name, cached=False) for name in ("with_static", "with_clkiln")]
    assert [(run.stdout, run.compiles) for run in runs] == [("answer -30\n", n) for n in (1, 0)]


def test_cpp11_project_with_its_own_opencl_module_uses_each_target(box, prefix, tmp_path):
    build = build_consumer("old", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}")
    # The example fails on the fake driver, whose kernels compute something else.
    kinds = ("c", "clkiln", "static")
    runs = [box.run(build / f"with_{kind}", cached=False, status=None) for kind in kinds]
    assert [(run.compiles, run.loads) for run in runs] == [(1, 0), (0, 1), (0, 1)]
    commands = call("ninja", "-C", build, "-t", "commands", "wrapper")
    assert re.findall(r"-std=(\S+)", commands) == ["gnu++11"]
    assert re.findall(r"lib(clkiln|OpenCL)\.so", commands) == ["clkiln"]


def test_package_is_found_where_opencl_is_not(prefix, tmp_path):
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_DISABLE_FIND_PACKAGE_OpenCL=ON"]
    assert (build_consumer("c", tmp_path, *settings) / "shared").exists()


def test_shared_library_that_links_the_static_one_exports_none_of_it(prefix, tmp_path):
    source, library = REPOSITORY / "examples/one_call.c", tmp_path / "libwrapper.so"
    archive = next(prefix.glob("lib*/**/libclkiln.a"))
    flags = ["-shared", "-fPIC", "-I", prefix / "include", "-Wl,--fatal-warnings", "-o", library]
    call("cc", source, archive, "-lstdc++", *flags)
    assert exported(library, "--dynamic") == {"main"}


@pytest.mark.drivers("intel")
def test_c_program_builds_with_pkg_config(box, prefix, tmp_path):
    folder = next(prefix.glob("lib*/**/pkgconfig"))
    env = {**os.environ, "PKG_CONFIG_PATH": str(folder)}
    compiles = []
    for kind, query in {"shared": [], "static": ["--static"]}.items():
        flags = shlex.split(call("pkg-config", *query, "--cflags", "--libs", "clkiln", env=env))
        if kind == "static":
            flags[flags.index("-lclkiln")] = "-l:libclkiln.a"
        flags += ["-std=c99", *STRICT, f"-Wl,-rpath,{folder.parent}", "-o", tmp_path / kind]
        call("cc", REPOSITORY / "examples/one_call.c", *flags)
        run = box.run(tmp_path / kind, cached=False)
        assert run.stdout == "42\n"
        compiles.append(run.compiles)
    assert compiles == [1, 0]


@pytest.mark.drivers("pocl")
def test_project_fetches_the_library_and_captures_with_no_helper(box, tmp_path):
    origin = tmp_path / "origin"
    for name in ("cmake", "include", "src"):
        shutil.copytree(REPOSITORY / name, origin / name)
    shutil.copy(REPOSITORY / "CMakeLists.txt", origin)
    git = ["git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    call(*git, "init", "--initial-branch=main")
    call(*git, "add", ".")
    call(*git, "commit", "--no-gpg-sign", "--message=Snapshot")
    build = build_consumer("fetched", tmp_path, f"-DCLKILN_URL={origin.as_uri()}")

    cold = box.run(build / "shared", cached=False)
    box.empty_driver_cache()
    warm = box.run(build / "with_c", cached=False)
    assert [(run.stdout, run.compiles) for run in (cold, warm)] == [("42\n", 1), ("42\n", 0)]

    call("cmake", "--install", build, "--prefix", tmp_path / "installed")
    assert [path.name for path in (tmp_path / "installed").rglob("*")] == ["bin", "shared"]


@pytest.mark.parametrize(
    ("language", "compiler"), [("c", ["cc", "-std=c99"]), ("cpp", ["c++", "-std=c++20"])]
)
def test_code_in_the_manual_compiles(language, compiler, tmp_path):
    manual = (REPOSITORY / "docs/library.md").read_text()
    blocks = re.findall(rf"^```{language}\n(.*?)^```", manual, re.MULTILINE | re.DOTALL)
    assert blocks
    source = tmp_path / f"manual.{language}"
    source.write_text("\n".join(blocks))
    call(*compiler, *STRICT, "-fsyntax-only", "-I", REPOSITORY / "include", source)
