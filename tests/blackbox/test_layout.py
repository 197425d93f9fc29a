"""Programs that differ only in comments, spacing or the order of options share an entry."""

import json
import os
import random
import sys
from pathlib import Path

import pytest
from harness import POSE_AS_POCL, kernel, layouts
from harness.fleet import Fleet, patient

SHARING = ["pocl", "pocl7", "intel", "intel-gpu", "amd", "rusticl", "nvidia"]
SEEDS = os.environ.get("CLKILN_TEST_SEEDS", "1").split()
APP = Path(__file__).parent / "apps/layouts.py"
SOURCE = "kernel void k(global int* o) { o[0] = 7; }"


def build(box, cases, **how):
    """Gives how many compiles each case took, and what was seen of each."""
    box.empty_driver_cache()
    run = [] if box.driver in ("amd", "intel-gpu") else ["run"]
    listing = box.write("cases.json", json.dumps([{"options": "", **case} for case in cases]))
    reports = box.run(sys.executable, APP, listing, *run, **how).reports
    return [each["compiles"] for each in reports], [each["seen"] for each in reports]


def check_against_compiles(box, cases):
    """Gives how many compiles each case took. Those that hit must look like a compile."""
    compiles, seen = build(box, cases, env={"CLKILN_MODE": "read-only"})
    hits = [i for i, count in enumerate(compiles) if count < 1 + bool(cases[i].get("link"))]
    for i, compiled in zip(
        hits, build(box, [cases[i] for i in hits], cached=False)[1], strict=True
    ):
        assert seen[i] == compiled, cases[i]
    return compiles


@pytest.mark.drivers(*SHARING)
@pytest.mark.parametrize("seed", SEEDS)
def test_no_hit_on_another_layout_differs_from_a_compile(box, seed):
    rng = random.Random(f"{box.driver} {seed}")
    programs = [
        layouts.variants(number, [*rng.sample(layouts.PLAIN, 3), tricky], rng, 3)
        for number, tricky in enumerate([*rng.sample(layouts.TRICKY, 7), *[("", "")] * 3])
    ]
    build(box, [first for first, *_ in programs])
    compiles = check_against_compiles(box, [case for _, *rest in programs for case in rest])
    assert compiles[-6:] == [0] * 6  # Those that have nothing tricky.


@pytest.mark.drivers(*SHARING)
def test_comments_spacing_and_order_of_definitions_compile_nothing(box):
    def cases(seed):
        rng = random.Random(seed)
        header, body = ("\n".join(texts) for texts in zip(*layouts.PLAIN, strict=True))
        source = f'# include "h.h"\nkernel void k ( global int * o ) {{\n{body}\n}}'
        case = {
            "source": layouts.lay_out(source, rng) + "// TheFirstAuthor" * (seed == 0),
            "files": {"h.h": layouts.lay_out(header, rng)},
            "options": layouts.lay_out_options(["A=2", "BB", "D=4"], ["-I ./"], rng),
        }
        return [{**case, "secret": "TheFirstAuthor"}, {**case, "link": True}][: 2 - (seed == 2)]

    build(box, cases(0))
    assert check_against_compiles(box, cases(1) + cases(2)) == [0, 0, 0]


@pytest.mark.drivers("pocl", "intel", "nvidia")
def test_each_layout_of_a_program_with_a_warning_is_compiled_once(box):
    source = SOURCE.replace("7;", "7; o[1] == 1;")
    cases = [{"source": "\n" * lines + source} for lines in range(3)]
    compiles, seen = build(box, cases)
    assert compiles == [1, 1, 1]
    assert [f":{n + 1}:" in each["programs"][0]["0 log"] for n, each in enumerate(seen)] == [
        True
    ] * 3
    assert build(box, cases) == ([0, 0, 0], seen)


@pytest.mark.drivers("pocl")
def test_layouts_with_a_warning_that_were_compiled_apart_travel_by_push_and_bundle(box):
    fleet = Fleet(box, patient(f"file://{box.root}/remote"))
    cases = [{"source": "\n" * lines + SOURCE.replace("7;", "7; o[1] == 1;")} for lines in range(2)]
    importer = fleet.reader(CLKILN_REMOTE="")
    for case in cases:
        writer = fleet.writer()
        build(writer, [case], env={"CLKILN_REMOTE": ""})
        uploads = [writer.clkiln("push", "--json").json()["remotes"][0]["uploaded"] for _ in "12"]
        assert uploads == [1, 0]
        writer.clkiln("export", box.work / "bundle")
        importer.clkiln("import", box.work / "bundle")
    assert check_against_compiles(fleet.reader(), cases) == [0, 0]
    assert check_against_compiles(importer, cases[1:]) == [0]


@pytest.mark.drivers("pocl", "intel")
def test_argument_whose_type_is_named_by_its_position_keeps_its_own(box):
    source = "kernel void k(global struct { int a; }* o) { o->a = 7; }"
    cases = [{"source": start + source, "options": "-cl-kernel-arg-info"} for start in ["", "\n"]]
    build(box, cases[:1])
    assert check_against_compiles(box, cases) == [0, 1]


@pytest.mark.parametrize(
    ("first", "second", "options"),
    [
        ("#define F(x) x", "#define F (x) x", ""),
        ("int a = b+ +c;", "int a = b++c;", ""),
        ('char* s = "a b";', 'char* s = "a  b";', ""),
        ('char* s = L"a";', 'char* s = L "a";', ""),
        ("#define A 1\n+ 2", "#define A 1 + 2", ""),
        ("// a\nint b;", "// a \\\nint b;", "-w"),
        ("int a = __LINE__;", "\nint a = __LINE__;", ""),
        ("#define S(x) #x\nchar* s = S(a+b);", "#define S(x) #x\nchar* s = S(a + b);", ""),
        ("void f() { if (1)\n; }", "void f() { if (1); }", ""),
        ("void f(int a) { a = -1; }", "void f(int a) { a =- 1; }", ""),
        ("#define A 1+2\n#define A 1+2", "#define A 1+2\n#define A 1 + 2", ""),
        ("#define A 1+2", "#define A 1 + 2", "-DA=1+2"),
        ("#define C(a,b) a##b\nC(_,_LINE__)", "#define C(a,b) a##b\n\nC(_,_LINE__)", ""),
        ("#define C(a,b) a##b\nC(i,f)(1)\n;", "#define C(a,b) a##b\nC(i,f)(1);", ""),
        ("#define W(c,b) if (c) b\nW(1,\n);", "#define W(c,b) if (c) b\nW(1,);", ""),
        ("#define I(x) x\nI(if (1)\n);", "#define I(x) x\nI(if (1));", ""),
        ("#define I if (\nI\n1);", "#define I if (\nI 1);", ""),
        ("W(\n1);", "W(1);", "-DW=if"),
        ("/* a */", "/* /* a */", ""),
        ("#define A \\\n1", "#define A \\ \n1", ""),
        ("", "\n", "-g"),
        ("", "\n", "-Wall"),
        ("", "\n", "-cl-std=CLC++"),
        ("", "\n", "-DHERE=__LINE__"),
    ],
)
def test_layout_that_may_show_has_an_entry_of_its_own(box, first, second, options):
    box.env.update(POSE_AS_POCL)
    for before, compiles in [(first, 1), (second, 1), (first, 0), (second, 0)]:
        box.write("kernel.cl", kernel(before=before))
        assert box.probe(f"options={options}", "build=kernel.cl").compiles == compiles


@pytest.mark.parametrize(
    ("options", "compiles"),
    [
        ("  -D B=2 -DA=1 -DA=3 -cl-mad-enable -DB=2 ", 0),
        ("-DA=3 -DA=1 -DB=2 -cl-mad-enable", 1),
        ("-DA=1 -DA=3 -DB=2 -cl-mad-enable -UB", 1),
        ("-DA=1 -DA=3\t-DB=2 -cl-mad-enable", 1),
    ],
)
def test_options_share_an_entry_only_if_they_mean_the_same(box, options, compiles):
    box.env.update(POSE_AS_POCL)
    box.probe("options=-DA=1 -DA=3 -DB=2 -cl-mad-enable", "build=kernel.cl")
    assert box.probe(f"options={options}", "build=kernel.cl").compiles == compiles


@pytest.mark.parametrize(
    ("first", "second", "compiles"),
    [
        ("", " ", 0),
        (
            "-D__FAST_RELAXED_MATH__=5 -cl-fast-relaxed-math",
            "-cl-fast-relaxed-math -D__FAST_RELAXED_MATH__=5",
            1,
        ),
        ("-DA=1 -DB=/* -DC=*/", "-DB=/* -DA=1 -DC=*/", 1),
    ],
)
@pytest.mark.drivers("pocl", "intel")
def test_options_that_hit_are_answered_as_a_compile_would(box, first, second, compiles):
    build(box, [{"source": SOURCE, "options": first}])
    assert check_against_compiles(box, [{"source": SOURCE, "options": second}]) == [compiles]


def test_prose_in_a_skipped_branch_does_not_keep_layouts_apart(box):
    box.env.update(POSE_AS_POCL)
    for year, compiles in [(2026, 1), (2027, 0)]:
        box.write("kernel.cl", kernel(before=f"// {year}\n#if 0\nIt isn't done.\n#endif"))
        assert box.probe().compiles == compiles


def test_driver_that_nobody_has_checked_shares_nothing(box):
    for comment in ["// 2026", "// 2027"]:
        box.write("kernel.cl", kernel(before=comment))
        assert box.probe().compiles == 1


def test_stamped_program_hits_on_another_host_and_large_one_despite_a_damaged_note(box):
    fleet = Fleet(box, patient(f"file://{box.root}/remote"), POSE_AS_POCL)
    other = fleet.reader()
    for stamp, (host, compiles) in enumerate([(fleet.writer(), 1), (other, 0)]):
        host.write("kernel.cl", kernel(before=f"// Made at {stamp}\n" + "void f();\n" * 5000))
        assert host.probe().compiles == compiles
    [note] = other.cache.glob("v1/??/*.scan")
    note.write_bytes(note.read_bytes()[:-1] + b"?")
    assert other.probe().compiles == 0


def test_warming_a_recording_serves_another_layout(box):
    box.env.update(POSE_AS_POCL)
    box.write("kernel.cl", kernel(before='#include "h.h"'))
    box.write("h.h", "int f();")
    box.probe(flags=["--record", "--wait"])
    box.env["FAKECL_DRIVER_VERSION"] = "2"
    box.write("h.h", "int f( ); // Changed")
    box.clkiln("warm")
    assert box.probe().compiles == 0


def test_explain_names_the_cause_of_a_miss_and_not_a_changed_comment(box):
    box.env.update(POSE_AS_POCL)
    for number in range(2):
        box.write("kernel.cl", kernel(before=f'// {number}\n#include "h.h"'))
        box.write("h.h", f"// {number}")
        box.probe(f"options=-DV={number}", "build=kernel.cl")
    explained = box.clkiln("explain").stdout
    assert "the options went from -DV=0 to -DV=1" in explained and "changed" not in explained


@pytest.mark.parametrize(
    ("version", "variable", "compiles"),
    [
        ("3.1", "POCL_ROOT", 0),
        ("3.1", "POCL_INCLUDE_DIR", 0),
        ("3.1", "POCL_MEMORY_LIMIT", 0),
        ("3.1", "POCL_WORK_GROUP_METHOD", 1),
        ("7.1", "POCL_CPU0_PARAMETERS", 1),
        ("9.0", "POCL_INCLUDE_DIR", 1),
    ],
)
def test_variable_splits_the_key_only_if_pocl_may_read_it_for_code(
    box, version, variable, compiles
):
    box.env.update(POSE_AS_POCL, FAKECL_VERSION=f"OpenCL 3.0 PoCL {version}")
    box.probe()
    assert box.probe(env={variable: "1"}).compiles == compiles


@pytest.mark.drivers(*SHARING, "oclgrind")
@pytest.mark.parametrize("options", ["", "-cl-std=CL1.2"])
def test_scan_takes_the_branches_that_the_driver_takes_on_the_devices_macros(box, options):
    """Each header that the driver reads must be in the key. The last is never read."""
    conditions = [f"__OPENCL_VERSION__ == {v}" for v in (120, 200, 210, 300, 310)]
    conditions += [
        "__OPENCL_C_VERSION__ == 120",
        "__ENDIAN_LITTLE__ == 1",
        "__IMAGE_SUPPORT__ == 1",
    ]
    conditions += [f"CL_VERSION_{v[0]}_{v[1]} == {v}" for v in ("100", "110", "120", "200", "300")]
    conditions += ["defined(__OPENCL_VERSION__) && __OPENCL_VERSION__ > 0"]
    source = "".join(
        f'#if {condition}\n#include "yes{n}.h"\n#else\n#include "no{n}.h"\n#endif\n'
        for n, condition in enumerate(conditions)
    )
    names = [f"{answer}{n}.h" for n in range(len(conditions)) for answer in ("yes", "no")]
    files = {name: f"kernel void {name[:-2]}(global int* o) {{}}\n" for name in names}
    case = {"source": source + SOURCE, "files": files, "options": f"-I . {options}"}
    [seen] = build(box, [case])[1]
    read = {f"{name}.h" for name in seen["programs"][0]["names"].strip("\0").split(";")} - {"k.h"}
    [entry] = box.clkiln("list", "--json").json()
    fields = box.clkiln("show", "--json", entry["key"]).json()["fields"]
    keyed = {os.path.basename(each["label"]) for each in fields if each["name"] == "header"}
    assert len(read) == len(conditions) and read <= keyed and names[-1] not in keyed
    assert ("no3.h" in keyed and "yes3.h" in keyed) == (box.driver in ("oclgrind", "nvidia"))


def test_note_of_a_large_scan_does_not_outlive_a_change_in_what_is_included(box):
    box.write("kernel.cl", kernel(before='#include "a.h"\n' + "void f();\n" * 5000))
    for choice, edited, compiles in [("b", "", 1), ("b", "c", 0), ("c", "", 1), ("c", "c", 1)] * 2:
        box.write(
            "a.h", f'#define b 1\n#if {choice} == 1\n#include "b.h"\n#else\n#include "c.h"\n#endif'
        )
        box.write("b.h", "int one;")
        box.write("c.h", f"int other{edited};")
        first_time = len(box.entries()) < 3
        assert box.probe("options=-I.", "build=kernel.cl").compiles == compiles * first_time
        assert len(list(box.cache.glob("v1/??/*.scan"))) == 1
