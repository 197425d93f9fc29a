"""No change to a header gives a stale result, and an unchanged one still hits.

The fake driver follows few of these spellings, so there only the compiles tell. A real compiler
also shows that each spelling does read the header.
"""

import os

import pytest
from harness import kernel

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


@pytest.mark.drivers("fake", "intel")
@pytest.mark.parametrize(
    ("directive", "options"),
    [('#define NAME "a.h"\n#include NAME', ""), ("#include NAME", "-DNAME=<a.h>")],
    ids=["by the source", "by an option"],
)
def test_include_that_a_macro_names_is_bypassed(box, directive, options):
    box.write("kernel.cl", kernel("VALUE", before=directive))
    for value in (1, 2):
        define(box, "inc/a.h", value)
        expect(box, build(box, "-I {work}/inc " + options), compiles=1, value=value)
    assert (box.stats()["bypassed"], box.stats()["entries"]) == (2, 0)


@pytest.mark.parametrize("option", ["-include a.h", "-imacros a.h", "-isystem inc", "@options"])
def test_other_option_that_names_a_file_is_bypassed(box, option):
    assert [build(box, option).compiles, build(box, option).compiles] == [1, 1]
    assert box.stats()["bypassed"] == 2


def test_checkouts_share_entries_only_below_base_dir(box):
    box.write("kernel.cl", kernel("VALUE", before="#include <a.h>"))

    def compiles_in(checkout, value, base_dir):
        define(box, f"{checkout}/inc/a.h", value)
        box.env["CLKILN_BASE_DIR"] = box.work / checkout if base_dir else ""
        return build(box, f"-I {{work}}/{checkout}/inc").compiles

    assert [compiles_in(name, 1, base_dir=False) for name in "ab"] == [1, 1]
    assert [compiles_in(name, 1, base_dir=True) for name in "ab"] == [1, 0]
    assert compiles_in("c", 2, base_dir=True) == 1
