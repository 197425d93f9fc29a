"""What differs between systems stays behind the seam, and the core knows no compiler."""

import re

from harness import REPOSITORY

SYSTEM_MACRO = re.compile(
    r"^\s*#\s*(el)?if.*\b(_?WIN32|_WIN64|__MINGW\w*|_MSC_VER|__linux__)\b|\bkWindows\b",
    re.MULTILINE,
)


def test_no_source_outside_the_seam_asks_which_system_it_is_on():
    asking = {
        path.relative_to(REPOSITORY).as_posix()
        for folder in ["src", "include", "examples", "bench"]
        for path in (REPOSITORY / folder).rglob("*")
        if path.suffix in {".c", ".h", ".cpp", ".hpp", ".inl", ".inc"}
        and SYSTEM_MACRO.search(path.read_text())
    }
    assert "src/os/system.hpp" in asking
    # The public header needs it for its export macro, and the advice is all in one file.
    assert {name for name in asking if not name.startswith("src/os/")} <= {
        "include/clkiln/clkiln.h",
        "src/settings/advice.hpp",
    }


def test_nothing_below_the_fronts_includes_one():
    below = ("base/", "os/", "settings/", "core/")
    included = {
        name
        for folder in below
        for path in (REPOSITORY / "src" / folder).rglob("*pp")
        for name in re.findall(r'#include (?:"|<(?=CL/))(.*)[">]', path.read_text())
    }
    assert "core/key/key.hpp" in included
    assert {name for name in included if not name.startswith(below)} == set()
