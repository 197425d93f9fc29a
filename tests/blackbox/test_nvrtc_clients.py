"""However an application gets at NVRTC, it is cached; and all that the core gives applies."""

import os
import re
import shutil
import subprocess
import sys

import pytest
from harness import BUILD, REPOSITORY, nvrtc, require_program, servers
from harness.fleet import Fleet, patient
from test_nvrtc import INCLUDING, PLAIN, with_options

pytestmark = pytest.mark.wide

COMPILE = r"""
#include <stdio.h>
int nvrtcCreateProgram(void**, const char*, const char*, int, void*, void*);
int nvrtcCompileProgram(void*, int, void*);
int nvrtcGetPTXSize(void*, size_t*);
void* work(void* unused) {
  void* program;
  size_t size = 0;
  nvrtcCreateProgram(&program, "__global__ void k() {}", "k.cu", 0, 0, 0);
  int status = nvrtcCompileProgram(program, 0, 0);
  nvrtcGetPTXSize(program, &size);
  printf("%d %zu\n", status, size);
  return unused;
}
"""
THREADS = """
#include <dlfcn.h>
#include <pthread.h>
void* work(void*);
int main(void) {
  pthread_t threads[4];
  for (int i = 0; i < 4; ++i) pthread_create(&threads[i], 0, START, 0);
  for (int i = 0; i < 4; ++i) pthread_join(threads[i], 0);
}
"""
OPENING = """#include <dlfcn.h>
static void* open_and_work(void* unused) {
  return ((void* (*)(void*))dlsym(dlopen("libplugin.so", RTLD_LAZY), "work"))(unused);
}"""
# A release with functions that clkiln does not know.
LATER = """
#include <stdlib.h>
#include <string.h>
static int level;
int nvrtcVersion(int* major, int* minor) { *major = 99, *minor = 0; return 0; }
int nvrtcCreateProgram(int** program) { *program = calloc(1, sizeof(int)); return 0; }
int nvrtcCompileProgram(int* program) { getenv("EDG_BASE"); *program = 1 + level; return 0; }
int nvrtcGetPTXSize(int* program, size_t* size) { *size = *program; return 0; }
int nvrtcGetPTX(int* program, char* ptx) { memset(ptx, 0, *program); return 0; }
int nvrtcGetNovelty(int* program, double scale) { return *program * scale; }
int nvrtcSetLevel(int value) { level = value; return 0; }
int __nvrtcCPEx(int** program) { return nvrtcCreateProgram(program); }
"""
CUPY = """
import hashlib, sys
from cupy.cuda import compiler
from cupy._core import core
compiler._get_arch_for_options_for_nvrtc = lambda arch: ("-arch=sm_80", "cubin")
source = '''#include <cupy/complex.cuh>
#include <cupy/carray.cuh>
#include <cupy/float16.cuh>
#include <cub/block/block_scan.cuh>
#include <cupy/xsf/cephes/gamma.h>
extern "C" __global__ void k(CArray<complex<float>, 2> a) { a[0] = exp(a[1]); }'''
options = core.assemble_cupy_compiler_options(())
code, _ = compiler._compile_using_nvrtc_no_warning(source, options, filename="3fa9.cubin.cu")
print(hashlib.sha256(code).hexdigest())
"""


@pytest.fixture
def library():
    return nvrtc.library("nvrtc13")


@pytest.fixture
def build(box):
    def build(name, source, *flags):
        command = [require_program("cc"), "-xc", "-", "-xnone", "-o", name, "-pthread", *flags]
        subprocess.run(command, input=source, text=True, cwd=box.work, check=True)
        return box.work / name

    return build


def three_ways(box, *command, **how):
    """The compiles with no cache, cold and warm, which all print the same."""
    runs = [nvrtc.run(box, *command, cached=cached, **how) for cached in [False, True, True]]
    assert len({each.run.stdout for each in runs}) == 1
    return [each.compiles for each in runs]


@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,now", "-fno-plt", "-no-pie"])
@pytest.mark.parametrize("release", nvrtc.RELEASES)
def test_program_that_links_nvrtc_is_cached_on_every_thread(box, build, release, binding):
    library = nvrtc.library(release)
    flags = [library, f"-Wl,-rpath,{library.parent}", binding, "-DSTART=work"]
    assert three_ways(box, build("app", COMPILE + THREADS, *flags)) == [4, 1, 0]


def test_plug_in_that_links_nvrtc_is_cached_and_found_by_its_program_s_own_path(
    box, build, library
):
    flags = [library, f"-Wl,-rpath,{library.parent}", "-shared", "-fPIC", "-Wl,-z,now"]
    build("libplugin.so", COMPILE, *flags)
    app = build("app", OPENING + THREADS, "-DSTART=open_and_work", "-Wl,-rpath,$ORIGIN")
    assert three_ways(box, app) == [4, 1, 0]


def test_two_releases_in_one_process_each_keep_their_own(box):
    code = f"""import ctypes, sys, rtc
for path in sys.argv[1:]: print(rtc.compile_one(ctypes.CDLL(path), {PLAIN!r}))"""
    paths = map(nvrtc.library, nvrtc.RELEASES)
    env = {"PYTHONPATH": nvrtc.APPS}
    assert three_ways(box, sys.executable, "-Bc", code, *paths, env=env) == [2, 2, 0]


def test_nvrtc_is_found_by_name_where_it_would_have_been(box):
    command = nvrtc.client("libnvrtc.so.12", PLAIN)
    env = {"LD_LIBRARY_PATH": nvrtc.library("nvrtc12").parent}
    assert three_ways(box, *command, env=env) == [1, 1, 0]


@pytest.mark.parametrize(
    ("before", "after", "counts"),
    [
        ("", "", [1, 1, 0]),
        ("", "print(rtc.nvrtcGetNovelty(program, ctypes.c_double(2.5)))", [1, 1, 1]),
        ("rtc.nvrtcSetLevel(4)", "", [1, 1, 1]),
        ("getattr(rtc, '__nvrtcCPEx')(ctypes.byref(program))", "", [1, 1, 1]),
    ],
)
def test_unknown_and_private_functions_get_nvrtc_s_own_answers(box, build, before, after, counts):
    build("libnvrtc-builtins.so.99.0", "int nothing;", "-shared")
    build("libnvrtc.so.99", LATER, "-shared", "-fPIC", "-Wl,-rpath,$ORIGIN,-Bsymbolic")
    code = f"""import ctypes
rtc, program, size = ctypes.CDLL("./libnvrtc.so.99"), ctypes.c_void_p(), ctypes.c_size_t()
rtc.nvrtcCreateProgram(ctypes.byref(program), b"", None, 0, None, None)
{before}
rtc.nvrtcCompileProgram(program, 0, None)
{after}
print(rtc.nvrtcGetPTXSize(program, ctypes.byref(size)), size)"""
    assert three_ways(box, sys.executable, "-c", code) == counts
    assert len(box.entries()) == (0 if before else 1)
    is_unknown = "Novelty" in after or "Level" in before
    assert list(box.stats()["bypassed_by_reason"]) == ["unsupported-call"] * is_unknown


def test_programs_without_nvrtc_notice_nothing(box, build):
    looks = r"""#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
int next(void) { return 1; }
int main(void) {
  printf("%d %d", errno, dlerror() != 0);
  printf(" %d", dlsym(RTLD_NEXT, "next") != 0);
  printf(" %d %s", dlsym(dlopen("libm.so.6", RTLD_NOW), "cos") != 0, dlerror() ? "error" : "none");
  printf(" %d\n", dlsym(RTLD_DEFAULT, "nvrtcCompileProgram") != 0);
}"""
    # A lookup from a library starts after that library, not after clkiln's.
    after = """#define _GNU_SOURCE
#include <dlfcn.h>
int only_here;
int sees_itself(void) { return dlsym(RTLD_NEXT, "only_here") != 0; }"""
    wrapping = """#include <dlfcn.h>
#include <stdio.h>
static void* libc;
void* __libc_malloc(size_t);
void* malloc(size_t size) {
  return libc ? ((void* (*)(size_t))dlsym(libc, "malloc"))(size) : __libc_malloc(size);
}
int main(void) { libc = dlopen("libc.so.6", RTLD_NOW); puts("it allocates"); }"""
    own = build("libown.so", after, "-shared", "-fPIC")
    programs = [
        build("looks", looks, "-rdynamic"),
        build("next", "int sees_itself(void); int main(void) { return sees_itself(); }", own),
        build("wrapping", wrapping),
        build("static", "int main(void) {}", "-static"),
        build("checked", "int main(void) {}", "-fsanitize=address"),
    ]
    if os.path.exists("/lib/ld-linux.so.2"):
        leave = 'void _start(void) { __asm__("movl $1, %eax; xorl %ebx, %ebx; int $0x80"); }'
        programs.append(build("narrow", leave, "-m32", "-nostdlib", "-pie"))
    for program in programs:
        plain, cached = (box.run(program, cached=each) for each in [False, True])
        assert (cached.stdout, cached.stderr) == (plain.stdout, ""), program
    assert "clkiln-nvrtc" not in box.run("cat", "/proc/self/maps").stdout


def test_preloaded_library_asks_for_no_recent_glibc():
    [preload] = (BUILD / "lib/clkiln/preload" / os.uname().machine).iterdir()
    needs = subprocess.check_output([require_program("objdump"), "-p", preload], text=True)
    assert 2 <= max(map(int, re.findall(r"GLIBC_2\.(\d+)", needs))) <= 17
    assert "libdl.so.2" in needs


def test_env_turns_it_on_even_from_a_folder_with_a_space(box, library):
    prefix = box.work / "my tools"
    shutil.copytree(BUILD / "lib/clkiln", prefix / "lib/clkiln", symlinks=True)
    shutil.copytree(BUILD / "bin", prefix / "bin")
    shell = ["sh", "-c", 'eval "$("$0" env)"; eval "$("$0" env)"; "$@"', prefix / "bin/clkiln"]
    runs = [nvrtc.run(box, *shell, *nvrtc.client(library, PLAIN), cached=False) for _ in range(2)]
    assert [(each.compiles, each.run.stderr) for each in runs] == [(1, ""), (0, "")]


@pytest.mark.parametrize("early", ["", "ctypes.CDLL(sys.argv[1]).nvrtcVersion"])
def test_enable_caches_its_own_process(box, library, early):
    code = f"""import ctypes, sys, clkiln, rtc
{early}
assert clkiln.enable()
print(rtc.compile_one(ctypes.CDLL(sys.argv[1]), {PLAIN!r}))"""
    box.env["PYTHONPATH"] = f"{nvrtc.APPS}:{REPOSITORY}/python"
    box.env["PATH"] = f"{box.command.parent}:{box.env['PATH']}"
    runs = [nvrtc.run(box, sys.executable, "-Bc", code, library, cached=False) for _ in range(2)]
    assert [each.compiles for each in runs] == [1, 0]
    assert runs[0].run.stdout == runs[1].run.stdout
    stats = box.run(sys.executable, "-Bm", "clkiln", "stats", "--json", cached=False).json()
    assert (stats["hits"], stats["misses"]) == (1, 1)


def test_enable_refuses_where_a_function_would_go_past_it(box, library):
    code = f"""import ctypes, sys, clkiln, rtc
library = ctypes.CDLL(sys.argv[1])
assert hasattr(library, "nvrtcGetCUBINSize") and not clkiln.enable()
print(rtc.compile_one(library, {PLAIN!r}))"""
    box.env["PYTHONPATH"] = f"{nvrtc.APPS}:{REPOSITORY}/python"
    box.env["PATH"] = f"{box.command.parent}:{box.env['PATH']}"
    box.run(*nvrtc.client(library, PLAIN))
    late = nvrtc.run(box, sys.executable, "-Bc", code, library, cached=False)
    assert late.compiles == 1
    assert "nvrtcGetCUBINSize has been looked up already" in late.run.stderr


def test_cupy_s_compiler_hits_under_its_random_names_and_from_another_environment(box):
    prefix = nvrtc.prefix("nvrtc13")
    box.env.update(CONDA_PREFIX=prefix)
    command = [prefix / "bin/python", "-Bc", CUPY]
    assert three_ways(box, *command) == [1, 1, 0]
    [package] = prefix.glob("lib/python3.??/site-packages/cupy")
    shutil.copytree(package, box.work / "other/cupy")
    assert nvrtc.run(box, *command, env={"PYTHONPATH": box.work / "other"}).compiles == 0


def test_fleet_shares_each_state_of_a_header_and_fetches_ahead(box, library):
    jobs = [with_options(INCLUDING, f"-DN={number}") for number in range(12)]

    def compiles(machine, value):
        machine.write("inc/h.h", f"#define VALUE {value}")
        return nvrtc.run(machine, *nvrtc.client(library, *jobs)).compiles

    with servers.redis() as redis:
        fleet = Fleet(box, patient(redis.url))
        assert [compiles(fleet.writer(), value) for value in [1, 2]] == [12, 12]
        reader = fleet.reader()
        assert [compiles(reader, value) for value in [2, 1]] == [0, 0]
        assert reader.stats()["ahead"]["fetched"] > 0
        assert compiles(fleet.machine(), 1) == 12


def test_bundle_carries_entries_but_no_path_or_value_of_the_host(box, library):
    def run(machine):
        header = machine.write(
            "private-folder/h.h", "#define VALUE 1\n__device__ void f() { int idle; }"
        )
        job = INCLUDING | {"options": [f"-I{header.parent}"], "name": f"{machine.work}/k.cu"}
        return nvrtc.run(machine, *nvrtc.client(library, job), env={"EDG_MODULES_PATH": "hush"})

    box.env["CLKILN_TRUST_REMOTE"] = "1"
    assert run(box).compiles == 1
    box.clkiln("export", "bundle")
    other = box.another_machine()
    other.clkiln("import", "--trust-remote", box.work / "bundle")
    assert run(other).compiles == 0
    stored = other.entries()[0].read_bytes()
    assert [word for word in [b"private-folder", b"hush", bytes(box.work)] if word in stored] == []


def test_commands_know_its_entries(box, library):
    job = PLAIN | {"source": PLAIN["source"] + "__device__ void f() { int idle; }"}
    box.run(*nvrtc.client(library, job, job))
    [entry] = box.clkiln("list", "--json").json()
    assert (entry["kernels"], entry["device"]) == (["k"], "NVRTC 13.0 sm_80")
    assert '<source>(2): warning #177-D: variable "idle"' in box.clkiln("show", entry["key"]).stdout
    assert box.clkiln("verify", "--json").json()["damaged"] == []
    box.run(*nvrtc.client(library, with_options(job, "-DMORE")))
    assert "the options gained -DMORE" in box.clkiln("explain").stdout


def test_doctor_and_fingerprint_need_no_opencl_where_nvrtc_is_in_use(box):
    (box.root / "vendors/driver.icd").unlink()
    prints = set()
    for release in nvrtc.RELEASES:
        env = {"LD_LIBRARY_PATH": nvrtc.library(release).parent}
        checks = box.clkiln("doctor", "--json", env=env).json()["checks"]
        [check] = [each for each in checks if each["topic"] == "nvrtc"]
        assert check["status"] == "ok" and "then a hit" in check["text"]
        prints |= {box.clkiln("fingerprint", env=env).stdout for _ in range(2)}
    assert len(prints) == 2


def test_sample_of_version_1_opens(box):
    sample = (REPOSITORY / "tests/samples/v1.nvrtc-entry").read_bytes()
    key = "796eea0eebba92f34fa593702f42bd5768dc2e04f659cb3dc7268c95e9d7ed33"
    box.probe()
    (box.cache / "v1" / key[:2]).mkdir(exist_ok=True)
    (box.cache / "v1" / key[:2] / f"{key}.entry").write_bytes(sample)
    shown = box.clkiln("show", key, "--json").json()
    assert (shown["kernels"], shown["log"].split(":")[0]) == (["k"], "h.h(2)")
    assert box.clkiln("verify", "--json").json()["damaged"] == []
