"""No change to a header gives a stale result, and an unchanged one still hits.

The fake driver follows few of these spellings, so there only the compiles tell. A real compiler
also shows that each spelling does read the header.
"""

import os
import re

import pytest
from harness import PROBE, kernel

pytestmark = pytest.mark.quick

SPELLINGS = {
    "quotes": '#include "a.h"',
    "angles": "#include <a.h>",
    "no space": '#include"a.h"',
    "white space": ' \t#\v include \f "a.h"',
    "include_next": "#include_next <a.h>",
    "import": '#import "a.h"',
    "digraph": '%:include "a.h"',
    "trigraph": '??=include "a.h"',
    "comments": '/* a */ # /* b\nc */ include /* d */ "a.h" // e',
    "spliced": '#\\\ninc\\\nlude "a\\\n.h"',
    "spliced with blanks": '#inc\\ \t\nlude "a.h"',
    "spliced by trigraph": '#inc??/\nlude "a.h"',
    "spliced digraph": '%\\\n:include "a.h"',
    "CRLF": '// a\r\n#inc\\\r\nlude "a.h"\r',
    "CR": '// a\r#include "a.h"\r// b',
    "byte order mark": '\ufeff#include "a.h"',
    "after comment marks in a string": 'constant char s[] = "/*";\n#include "a.h"\n// */',
    "after a quote character": 'constant char c = \'"\';\n#include "a.h"',
    "after a lone apostrophe": "#if 0\ndon't\n#endif\n#include <a.h>",
    "comment marks in the name": "#include <.//a.h>",
    "in a branch": '#if 0\n#else\n#include "a.h"\n#endif',
    "through a parent": '#include "../inc/a.h"',
    "through a header": '#include "sub/outer.h"',
    "through a link": '#include "link.h"',
    "absolute": '#include "{work}/inc/a.h"',
}


def define(box, path, value):
    """Writes a header. An old one keeps its size, its inode and its time."""
    box.write(path, f"#define VALUE {value}\n")
    os.utime(box.work / path, (1e9, 1e9))


def build(box, options="-I {work}/inc"):
    return box.probe(f"options={options.format(work=box.work)}", "build=kernel.cl")


def expect(box, run, compiles, value):
    assert run.compiles == compiles
    assert box.driver == "fake" or run.results == [value]


@pytest.mark.drivers("fake", "intel")
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_edited_header_with_same_size_and_time_is_a_miss(box, spelling):
    box.write("kernel.cl", kernel("VALUE", before=SPELLINGS[spelling].format(work=box.work)))
    box.write(
        "inc/sub/outer.h", '#include "../a.h"\n' if box.driver != "fake" else "#include <a.h>"
    )
    (box.work / "inc/link.h").symlink_to("a.h")
    define(box, "inc/a.h", 1)
    expect(box, build(box), compiles=1, value=1)
    expect(box, build(box), compiles=0, value=1)
    define(box, "inc/a.h", 2)
    expect(box, build(box), compiles=1, value=2)
    (box.work / "inc/a.h").unlink()
    assert build(box).compiles == 1


@pytest.mark.drivers("fake", "pocl", "intel")
def test_header_is_followed_through_editing_shadowing_and_deletion(box):
    options = "-I{work}/first -I {work}/second"
    box.write("kernel.cl", kernel("VALUE", before="#include <a.h>"))
    define(box, "second/a.h", 1)
    expect(box, build(box, options), compiles=1, value=1)
    define(box, "second/a.h", 2)
    expect(box, build(box, options), compiles=1, value=2)
    define(box, "first/a.h", 3)
    expect(box, build(box, options), compiles=1, value=3)

    (box.work / "first/a.h").unlink()
    expect(box, build(box, options), compiles=0, value=2)
    (box.work / "second/a.h").unlink()
    assert build(box, options).reports[0]["status"] == -11


@pytest.mark.drivers("fake", "pocl", "intel")
def test_header_in_the_working_folder_shadows_one_in_an_include_folder(box):
    box.write("kernel.cl", kernel("VALUE", before='#include "a.h"'))
    define(box, "inc/a.h", 1)
    expect(box, build(box), compiles=1, value=1)
    define(box, "a.h", 2)
    expect(box, build(box), compiles=1, value=2)


@pytest.mark.drivers("fake", "intel")
def test_header_beside_its_includer_shadows_one_in_an_include_folder(box):
    box.write("kernel.cl", kernel("VALUE", before="#include <sub/outer.h>"))
    box.write("inc/sub/outer.h", '#include "a.h"\n')
    define(box, "inc/a.h", 1)
    expect(box, build(box), compiles=1, value=1)
    define(box, "inc/sub/a.h", 2)
    expect(box, build(box), compiles=1, value=2)


@pytest.mark.drivers("fake", "intel")
def test_relative_include_folder_follows_the_working_folder(box):
    box.write("kernel.cl", kernel("VALUE", before="#include <a.h>"))
    for value in (1, 2):
        define(box, f"project{value}/inc/a.h", value)
        run = box.probe(f"chdir=project{value}", "options=-I inc", "build=../kernel.cl")
        expect(box, run, compiles=1, value=value)


@pytest.mark.drivers("fake", "intel")
def test_include_folder_may_have_spaces_in_its_name(box):
    box.write("kernel.cl", kernel("VALUE", before="#include <a.h>"))
    for value in (1, 2):
        define(box, "my headers/a.h", value)
        expect(box, build(box, '-I "{work}/my headers"'), compiles=1, value=value)


@pytest.mark.drivers("fake", "intel")
@pytest.mark.parametrize("test", ['__has_include("a.h")', "__has_include_next ( /**/ <a.h> )"])
def test_header_that_is_only_tested_for_is_part_of_the_key(box, test):
    branches = f"#if {test}\n#define VALUE 2\n#else\n#define VALUE 1\n#endif"
    box.write("kernel.cl", kernel("VALUE", before=branches))
    expect(box, build(box), compiles=1, value=1)
    expect(box, build(box), compiles=0, value=1)
    box.write("inc/a.h", "")
    expect(box, build(box), compiles=1, value=2)


COMPUTED = {
    "by the source": ('#define NAME "a.h"\n#include NAME', ""),
    "by an option": ("#include NAME", "-DNAME=<a.h>"),
    "by a header": ('#include "names.h"\n#include NAME', ""),
    "as in hashcat": ("#include X(DIR/a.h)", "-D DIR=../inc -D S(x)=#x -D X(x)=S(x)"),
    "chosen by the driver": (
        '#ifdef __clang__\n#define NAME "a.h"\n#else\n#define NAME "b.h"\n#endif\n#include NAME',
        "",
    ),
}


@pytest.mark.drivers("fake", "pocl", "intel")
@pytest.mark.parametrize("way", COMPUTED)
def test_header_that_a_macro_names_is_followed(box, way):
    before, options = COMPUTED[way]
    box.write("kernel.cl", kernel("VALUE", before))
    box.write("inc/names.h", '#ifndef NAMES\n#define NAMES\n#define NAME "a.h"\n#endif\n')
    for value, compiles in [(1, 1), (1, 0), (2, 1)]:
        define(box, "inc/a.h", value)
        expect(box, build(box, "-I {work}/inc " + options), compiles, value)


@pytest.mark.drivers("pocl")
def test_macro_from_a_drivers_variable_counts(box):
    box.env["POCL_EXTRA_BUILD_FLAGS"] = "-DEXTRA=<a.h>"
    box.write("kernel.cl", kernel("VALUE", "#ifdef EXTRA\n#include EXTRA\n#endif"))
    for value, compiles in [(1, 1), (1, 0), (2, 1)]:
        define(box, "inc/a.h", value)
        expect(box, build(box), compiles, value)


@pytest.mark.drivers("pocl")
def test_second_checkout_misses_where_a_drivers_variable_puts_its_path_in_the_code(box):
    box.env["POCL_EXTRA_BUILD_FLAGS"] = "-DHERE=__FILE__"
    box.write("kernel.cl", kernel("sizeof path", before="#include <a.h>"))
    for checkout in ["a", "longer"]:
        header = box.write(f"{checkout}/a.h", "constant char path[] = HERE;\n")
        expect(box, build(box, f"-I {header.parent}"), compiles=1, value=len(str(header)) + 1)


@pytest.mark.drivers("intel")
def test_definition_that_an_empty_include_option_swallows_is_not_relied_on(box):
    box.write("kernel.cl", kernel("VALUE", "#ifndef VALUE\n#include <a.h>\n#endif"))
    for value in (1, 2):
        define(box, "inc/a.h", value)
        expect(box, build(box, "-I {work}/inc -I -DVALUE=3"), compiles=1, value=value)


def test_include_that_a_drivers_macro_could_steer_is_bypassed(box):
    box.write("kernel.cl", kernel(before="#include X(v/__clang_major__.h)"))
    assert [build(box, "-DS(x)=#x -DX(x)=S(x)").compiles for _ in range(2)] == [1, 1]
    assert (box.stats()["bypassed"], box.stats()["entries"]) == (2, 0)


@pytest.mark.drivers("fake", "pocl", "pocl7", "intel", "rusticl", "oclgrind", "nvidia")
def test_branch_for_the_host_and_comments_cost_nothing(box):
    """A driver that took the branch would fail the build."""
    host = "#ifndef __OPENCL_VERSION__\n #include <assert.h>\n #include <host.h>\n #error\n#endif"
    extra = "#ifdef EXTRA /* for\n tests */\n#include EXTRA\n#endif"
    comment = "// #include <host.h> has __FILE__ and __TIME__"
    source = box.write("kernel.cl", kernel(7, f"{host}\n{extra}\n{comment}"))
    for folder, compiles in [("one", 1), ("two", 0)]:
        box.write(f"{folder}/host.h", folder)
        expect(box, box.probe(f"chdir={folder}", f"build={source}"), compiles, value=7)


@pytest.mark.parametrize("option", ["-include a.h", "-imacros a.h", "-isystem inc", "@options"])
def test_other_option_that_names_a_file_is_bypassed(box, option):
    assert [build(box, option).compiles, build(box, option).compiles] == [1, 1]
    assert box.stats()["bypassed"] == 2


@pytest.mark.drivers("fake", "pocl", "intel")
def test_second_checkout_hits_and_sees_its_own_paths(box):
    def build_in(checkout, value, **how):
        box.write(f"{checkout}/inc/a.h", f"#warning here\n#define VALUE {value}\n")
        box.empty_driver_cache()
        return box.probe(f"options=-DX  -I {box.work}/{checkout}/inc", "build=kernel.cl", **how)

    def told(run):
        (report,) = run.reports
        return report["options"], re.findall(r"/\S*a\.h:\d+", report["log"])

    box.write("kernel.cl", kernel("VALUE", before="#include <a.h>"))
    expect(box, build_in("first", 1), compiles=1, value=1)
    hit = build_in("elsewhere", 1)
    expect(box, hit, compiles=0, value=1)
    assert told(hit) == told(build_in("elsewhere", 1, cached=False))
    assert box.driver == "fake" or f"{box.work}/elsewhere/inc/a.h:1" in told(hit)[1]
    expect(box, build_in("edited", 2), compiles=1, value=2)


@pytest.mark.drivers("pocl", "intel")
@pytest.mark.parametrize("name", ["__FILE__", "CAT(__FI, LE__)"])
def test_second_checkout_misses_where_its_path_is_in_the_code(box, name):
    box.write("kernel.cl", kernel("sizeof path", before="#define CAT(a, b) a##b\n#include <a.h>"))
    for checkout in ["a", "longer"]:
        header = box.write(f"{checkout}/a.h", f"constant char path[] = {name};\n")
        expect(box, build(box, f"-I {header.parent}"), compiles=1, value=len(str(header)) + 1)


@pytest.mark.drivers("fake", "intel")
def test_time_macro_is_cached_only_if_the_setting_says_so(box):
    box.write("kernel.cl", kernel("__DATE__[3]"))
    ignoring = {"CLKILN_IGNORE_TIME_MACROS": "yes"}
    assert [box.probe(env=env).compiles for env in (ignoring, ignoring, {})] == [1, 0, 1]


@pytest.mark.drivers("pocl")
def test_variable_that_pocl_never_reads_is_not_in_the_key(box):
    assert [box.probe(env={"POCL_CACHE_ROOT": job}).compiles for job in ("/1", "/2")] == [1, 0]


@pytest.mark.parametrize("subfolder", ["", "lib/"])
def test_header_that_appears_in_one_of_many_folders_is_seen(box, subfolder):
    """So many folders and names that the scan lists the folders."""
    names = [f"{subfolder}h{number}.h" for number in range(40)]
    for name in names:
        box.write(f"inc19/{name}", f"// {name}")
    box.write("kernel.cl", kernel(before="".join(f"#include <{name}>\n" for name in names)))
    steps = ["options=" + " ".join(f"-Iinc{number}" for number in range(20)), "build=kernel.cl"]
    assert [box.probe(*steps).compiles for _ in range(2)] == [1, 0]
    assert box.probe(*steps, flags=["--record"]).compiles == 0  # That looks in every place.

    shadow = box.write(f"inc3/{names[-1]}", "int shadow;")
    assert box.probe(*steps).results == box.probe(*steps, cached=False).results
    shadow.unlink()

    gate = box.gate()
    box.env.update(CLKILN_NAMESPACE="other", FAKECL_ON_COMPILE=f"gate:{gate}")
    run = box.start(PROBE, *steps)
    gate.wait()
    shadow.write_text("int passing;")
    shadow.unlink()
    gate.open()
    run.finish()
    assert box.probe(*steps).compiles == 1
