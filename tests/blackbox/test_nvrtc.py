"""A hit on NVRTC gives what the compile gives, and only an entry that is right hits."""

import os
import re
import shutil
import sys

import pytest
from harness import nvrtc, require_program

pytestmark = pytest.mark.wide
both = pytest.mark.parametrize("release", nvrtc.RELEASES)
all_three = pytest.mark.parametrize("release", [*nvrtc.RELEASES, nvrtc.NEWEST])

KERNEL = 'extern "C" __global__ void k(int* out) { *out = VALUE; }\n'
PLAIN = {"source": KERNEL, "options": ["-DVALUE=1", "-arch=sm_80"]}
INCLUDING = {"source": f"#include <h.h>\n{KERNEL}", "options": ["-Ifirst", "-Iinc", "-arch=sm_80"]}
CUB = """#include <cub/block/block_reduce.cuh>
#include <cuda/std/complex>
extern "C" __global__ void total(int* out) {
  __shared__ cub::BlockReduce<int, 64>::TempStorage room;
  *out = cub::BlockReduce<int, 64>(room).Sum(out[threadIdx.x]);
}"""


@pytest.fixture
def release():
    return "nvrtc13"


@pytest.fixture
def compiles(box, release):
    """Does the jobs under clkiln, checks every answer against NVRTC's, and gives the compiles."""

    def check(*jobs, **how):
        command = nvrtc.client(nvrtc.library(release), *jobs)
        cached = nvrtc.run(box, *command, **how)
        plain = nvrtc.run(box, *command, cached=False, **how)
        assert cached.answers == plain.answers
        assert re.sub("clkiln: nothing was cached.*\n", "", cached.run.stderr) == plain.run.stderr
        assert plain.compiles >= len(jobs)
        check.answers = cached.answers
        return cached.compiles

    box.write("inc/h.h", "#define VALUE 1\n")
    return check


def with_options(job, *options):
    return job | {"options": [*job["options"], *options]}


def findings(box):
    return " ".join(box.clkiln("explain").stdout.split())


@all_three
def test_each_kind_of_output_hits_byte_for_byte(box, compiles):
    modes = ["-lineinfo", "-G", "-dlto", "--optix-ir", "-rdc=true", "--split-compile=2", "-DMORE"]
    template = "template <class T> __global__ void t(T*) { int idle; }\n__device__ int v;"
    jobs = [
        *(with_options(INCLUDING, mode) for mode in modes),
        {"source": template, "expressions": ["t<int>", "&v", "t<char>"], "name": None},
        {"source": f'#include "a/b.h"\n{KERNEL}', "headers": {"a/b.h": "#define VALUE 2"}},
        {"source": "", "name": ""},
    ]
    assert [compiles(*jobs), compiles(*jobs)] == [len(jobs), 0]
    assert {answer["status"] for answer in compiles.answers} == {0}
    assert box.stats()["errors"] == 0


@both
def test_cub_hits_from_another_toolkit_folder_and_under_another_name(box, compiles, release):
    def job(toolkit, name):
        roots = [toolkit, toolkit / "cccl"]
        return {"source": CUB, "name": name, "options": [f"-I{root}" for root in roots]}

    toolkit = nvrtc.toolkit_headers(release)[0]
    copy = shutil.copytree(toolkit, box.work / "elsewhere")
    assert compiles(job(toolkit, "/nowhere/a1/total.cu")) == 1
    assert compiles.answers[0]["status"] == 0
    assert compiles(job(copy, "/nowhere/b22/total.cu")) == 0
    edited = next(copy.rglob("block_reduce.cuh"))
    edited.write_text(edited.read_text() + "\n// edited\n")
    assert compiles(job(copy, "/nowhere/b22/total.cu")) == 1
    assert f"header {edited} changed" in findings(box)


def test_states_of_a_header_are_kept_side_by_side_and_others_are_left_alone(box, compiles):
    counts = []
    for value in [1, 2, 3, 1, 2]:
        box.write("inc/h.h", f"#define VALUE {value}\n")
        counts.append(compiles(INCLUDING, PLAIN))
    assert counts == [2, 1, 1, 0, 0]
    box.write("first/h.h", "#define VALUE 7\n")
    assert compiles(INCLUDING) == 1
    assert "header first/h.h is new" in findings(box)


def test_ninth_state_takes_the_place_of_the_oldest(box, compiles):
    def job(value):
        return INCLUDING | {"before": f"open('inc/h.h', 'w').write('#define VALUE {value}')"}

    assert compiles(*map(job, range(9))) == 9
    assert (len(box.entries()), compiles(job(8), job(1)), compiles(job(0))) == (8, 0, 1)


@all_three
def test_log_of_a_hit_names_the_application_s_own_paths(box, compiles):
    def job(checkout):
        header = "template <class T> __device__ void f(T) { int idle; }\n#define VALUE 1\n"
        box.write(f"{checkout}/include/h.h", header)
        return {
            "source": f"#include <h.h>\n{KERNEL}__global__ void g() {{ int spare; f(1); }}",
            "name": f"{checkout}/{checkout}.cu",
            "options": ["-I", box.work / checkout / "include"],
        }

    assert [compiles(job("alpha")), compiles(job("beta"))] == [1, 0]
    log = compiles.answers[0]["log"]
    assert "/beta/include/h.h(1)" in log and "beta/beta.cu(3)" in log and "alpha" not in log
    assert b"alpha" not in box.entries()[0].read_bytes().replace(b"alpha.cu", b"")


@pytest.mark.parametrize(
    "body",
    [
        "assert(*out);",
        "*out = sizeof(__FILE__);",
        "*out = __FI\\\nLE__[2];",
        "*out = __builtin_FILE()[2];",
        "\n#define JOIN(a, b, c) a##b##c\n*out = JOIN(__, FILE, __)[2];",
        'printf("%c", __FILE__[2]);',
        'printf("%s", __FILE__);',
    ],
)
def test_name_or_folder_that_reaches_the_code_is_a_miss(box, compiles, body):
    text = f"__global__ void k(int* out) {{ {body} }}\n"
    for folder in ["aaa", "bbbb"]:
        box.write(f"{folder}/h.h", text)
    jobs = [{"source": text, "name": f"{folder}/k.cu"} for folder in ["aaa", "bbbb"]]
    jobs += [{"source": "#include <h.h>", "options": [f"-I{folder}"]} for folder in ["aaa", "bbbb"]]
    assert [compiles(*jobs), compiles(*jobs)] == [4, 0]


@all_three
def test_odd_ways_to_a_header_or_to_the_name_are_misses(box, compiles):
    for number, folder in enumerate(["one/inc", "two/inc", "one/sm80", "two/sm80"]):
        box.write(f"{folder}/h.h", f"#define VALUE {number}\n")
    box.write("spare/h.h", "#define VALUE 2\n")
    pasting = "#define S(x) #x\n#define H(n) S2(sm##n/h.h)\n#define S2(x) S(x)\n#include H(80)\n"
    probing = '#if __has_include("a.cu")\n#define VALUE 1\n#else\n#define VALUE 2\n#endif\n'
    printing = "#define printf(f, s) sizeof(s)\n#define VALUE printf(0, __FILE__)\n"
    jobs = [INCLUDING | {"options": [f"-I{each}"]} for each in ["one//inc", "two/inc"]]
    jobs += [
        {
            "source": pasting + KERNEL,
            "options": [f"-I{each}", "-Ispare" if each == "two" else "-Ione/sm80"],
        }
        for each in ["one", "two"]
    ]
    for text in [probing, printing]:
        jobs += [{"source": text + KERNEL, "name": name} for name in ["other.cu", "a.cu"]]
    assert [compiles(*jobs), compiles(*jobs)] == [len(jobs), 0]
    assert {answer["status"] for answer in compiles.answers} == {0}


def test_path_that_nvrtc_does_not_open_since_it_knows_the_file_counts_too(box, compiles):
    box.write("inc/h.h", "#pragma once\n#define VALUE 1\n")
    (box.work / "inc/link.h").symlink_to("h.h")
    job = INCLUDING | {"source": f"#include <h.h>\n#include <link.h>\n{KERNEL}"}
    assert [compiles(job), compiles(job)] == [1, 0]
    (box.work / "inc/link.h").unlink()
    box.write("inc/link.h", "#undef VALUE\n#define VALUE 2\n")
    assert compiles(job) == 1


def test_debug_information_goes_by_a_header_s_time(box, compiles):
    job = with_options(INCLUDING, "-lineinfo")
    box.write(
        "inc/h.h", "__device__ int v; inline __device__ int f() { return v; }\n#define VALUE f()"
    )
    assert [compiles(job), compiles(job)] == [1, 0]
    os.utime(box.work / "inc/h.h", (0, 0))
    assert compiles(job) == 1


@both
def test_variable_that_nvrtc_reads_has_entries_of_its_own(compiles):
    for name, values in {
        "NVRTC_APPEND_FLAGS": ["-DA", "-DB"],
        "NVVM_IR_VER_CHK": ["0", "1"],
        "EDG_MODULES_PATH": ["a", "b"],
    }.items():
        assert [compiles(PLAIN, env={name: value}) for value in values * 2] == [1, 1, 0, 0]
    assert [compiles(PLAIN, env={"UNRELATED": value}) for value in "ab"] == [1, 0]


def test_variable_that_changes_after_nvrtc_has_read_it_is_a_bypass(box, compiles):
    later = with_options(PLAIN, "-DMORE") | {"before": "os.environ['EDG_MODULES_PATH'] = 'x'"}
    assert compiles(PLAIN, later) == 2
    assert box.stats()["bypassed_by_reason"] == {"driver-environment": 1}


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"source": "__device__ int x = sizeof(__DATE__);"}, "time-macro"),
        ({"source": "#include <now.h>", "options": ["-Iinc"]}, "time-macro"),
        ({"source": "#define J(a) a##ME__\n__device__ int x = J(__TI)[7];"}, "time-macro"),
        ({"options": ["-DVALUE=1", "--time=times.csv"]}, "file-option"),
        ({"options": ["-DVALUE=1", "--pch", "--pch-messages=false"]}, "file-option"),
        (
            {
                "before": "keep = ctypes.CFUNCTYPE(ctypes.c_int)(lambda: 0)\n"
                "assert rtc.nvrtcSetFlowCallback(program, keep, None) == 0"
            },
            "unsupported-call",
        ),
    ],
)
def test_what_cannot_be_cached_is_bypassed_with_a_reason(box, compiles, change, reason):
    box.write("inc/now.h", "__device__ int x = sizeof(__TIME__);")
    assert [compiles(PLAIN | change) for _ in range(2)] == [1, 1]
    assert (box.stats()["bypassed_by_reason"], box.entries()) == ({reason: 2}, [])


def test_words_that_spell_a_time_macro_only_with_a_header_s_underscores_hit(box, compiles):
    box.write("inc/h.h", "#define PRIVATE(name) __##name\n#define VALUE LAST\n")
    job = INCLUDING | {"source": "enum { DATE, TIME, LAST };\n" + INCLUDING["source"]}
    assert [compiles(job), compiles(job)] == [1, 0]


def test_time_macro_is_cached_only_for_those_who_ask(compiles):
    job = {"source": "__device__ int x = sizeof(__DATE__);"}
    assert [compiles(job, env={"CLKILN_IGNORE_TIME_MACROS": on}) for on in "110"] == [1, 0, 1]


def test_failed_compile_is_never_stored(box, compiles):
    assert [compiles({"source": "oops"}, PLAIN | {"options": []}) for _ in "12"] == [2, 2]
    assert box.entries() == []


def test_second_compile_of_a_program_that_hit_is_nvrtc_s_own(compiles):
    options = "(ctypes.c_char_p * 1)(b'-DVALUE=2')"
    again = f"answers['again'] = rtc.nvrtcCompileProgram(program, 1, {options})"
    assert compiles(PLAIN) == 1
    assert compiles(PLAIN | {"after": again}) >= 1
    assert compiles(PLAIN) == 0


@pytest.mark.parametrize("settings", [{"CLKILN_NVRTC": "off"}, {"CLKILN_MODE": "off"}])
def test_it_can_be_turned_off(box, compiles, settings):
    assert [compiles(PLAIN), compiles(PLAIN, env=settings)] == [1, 1]
    assert box.stats()["hits"] == 0


def test_read_only_mode_hits_and_stores_nothing(box, compiles):
    assert compiles(PLAIN) == 1
    assert compiles(PLAIN, INCLUDING, env={"CLKILN_MODE": "read-only"}) == 1
    assert len(box.entries()) == 1


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[::-1]])
def test_damaged_entry_is_compiled_again(box, compiles, damage):
    assert compiles(PLAIN) == 1
    [entry] = box.entries()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [compiles(PLAIN), compiles(PLAIN)] == [1, 0]


def test_header_that_is_touched_during_the_compile_stores_nothing(box, compiles, release):
    """It changes and changes back, again and again, while a long compile runs."""
    rewriting = """import threading, time
def rewrite():
    while "status" not in answers:
        for value in "21":
            with open("inc/h.h", "r+") as file: file.write(f"#define VALUE {value}")
            time.sleep(0.002)
thread = threading.Thread(target=rewrite)
thread.start()"""
    roots = [f"-I{root}" for root in ["inc", *nvrtc.toolkit_headers(release)]]
    job = {"source": f"{CUB}\n{INCLUDING['source']}", "options": roots}
    raced = job | {"before": rewriting, "after": "thread.join()"}
    assert nvrtc.run(box, *nvrtc.client(nvrtc.library(release), raced)).answers[0]["status"] == 0
    assert box.entries() == []
    assert "a header changed during the compile" in findings(box)


def test_processes_that_start_together_compile_once(box, release):
    command = nvrtc.client(nvrtc.library(release), PLAIN)
    runs = [nvrtc.start(box, *command) for _ in range(6)]
    assert len({each.run.finish().stdout for each in runs}) == 1
    assert sum(each.compiles for each in runs) == 1


@all_three
@pytest.mark.parametrize(
    "seed", [int(each) for each in os.environ.get("CLKILN_TEST_SEEDS", "1 2").split()]
)
def test_no_change_of_headers_names_or_paths_gives_a_stale_hit(box, release, seed):
    steps = 160
    command = [sys.executable, "-B", nvrtc.APPS / "rtc_random.py", nvrtc.library(release)]
    command += [f"{release}-{seed}", str(steps)]
    plain, cached = (nvrtc.run(box, *command, cached=each) for each in [False, True])
    for step, (expected, got) in enumerate(zip(plain.answers, cached.answers, strict=True)):
        assert got == expected, step
    assert (plain.compiles, box.stats()["errors"]) == (steps, 0)
    assert cached.compiles < steps * 0.9


@both
def test_hit_looks_at_all_that_the_compile_reads(box, release):
    """The audit: by system calls, whichever function has made them."""
    marks = {when: f"os.path.exists('{when}-mark')" for when in ["before", "after"]}
    roots = [f"-I{root}" for root in nvrtc.toolkit_headers(release)]
    job = {"source": CUB, "name": "named/k.cu", "options": [*roots, "-arch=sm_80"], **marks}

    def paths_used(cached):
        strace = [require_program("strace"), "-f", "-qq", "-e", "trace=%file", "-o", "calls"]
        run = nvrtc.run(box, *strace, *nvrtc.client(nvrtc.library(release), job), cached=cached)
        calls = (box.work / "calls").read_text().split("before-mark")[-1].split("after-mark")[0]
        return run, set(re.findall(r'^\d+ +(\w+)\([^"\n]*"([^"]+)"', calls, re.M))

    plain, read = paths_used(cached=False)
    (cold, _), (warm, looked_at) = paths_used(cached=True), paths_used(cached=True)
    assert (cold.compiles, warm.compiles) == (1, 0)
    checked = {path for _, path in looked_at}
    # The linker's search for its built-in library, which is in the key; the clock; and the tracer.
    known = re.compile(r"\.so[.\d]*$|/lib(64)?(/|$)(?!.*include)|ld\.so\.cache|localtime|/trace-")
    unchecked = {
        (call, path) for call, path in read if path not in checked and not known.search(path)
    }
    assert len(read) > 200
    # It asks about these without opening them. The random test shows that the answers do not count.
    asked = {path for call, path in unchecked if "stat" in call or call == "getcwd"}
    assert {path for _, path in unchecked} == asked
    files = {path for path in asked if not os.path.isdir(box.work / path)}
    names = {"k.cu", "named", "__nv_nvrtc_builtin_header.h", "__nv_name_map"}
    assert set(map(os.path.basename, files)) <= names

    lines = [line.split("\t") for line in plain.trace.read_text().splitlines()]
    variables = {name for kind, name, by in lines if kind == "variable" and "libnvrtc" in by}
    assert "EDG_BASE" in variables
    # LLVM asks for "bar" so as to keep code from being dropped; the assembler's log is for Darwin.
    variables -= {"PWD", "CUDA_CACHE_DISABLE", "bar", "AS_SECURE_LOG_FILE"}
    command = nvrtc.client(nvrtc.library(release), PLAIN)
    box.run(*command)
    for name in sorted(variables):
        box.run(*command, env={name: "0"}, status=None)
    assert box.stats()["hits"] == 1
