"""A setting comes from its flag, its variable, the user's file or the system's, in that order."""

import pytest
from harness import PROBE

pytestmark = pytest.mark.quick

SOURCES = ["flag", "variable", "user", "system"]


@pytest.mark.parametrize("first", SOURCES)
def test_first_source_that_names_the_folder_wins(box, first):
    present = SOURCES[SOURCES.index(first) :]
    files = {"user": box.home / ".config/clkiln/config.toml", "system": box.root / "system.toml"}
    for source in files.keys() & present:
        box.write(files[source], f'dir = "{box.work / source}"\n')
    box.env["CLKILN_SYSTEM_CONFIG"] = files["system"]
    box.env["CLKILN_DIR"] = "variable" if "variable" in present else None
    flags = ["--wait", "--dir", "flag"] if "flag" in present else ["--wait"]

    assert [box.probe(flags=flags).compiles, box.probe(flags=flags).compiles] == [1, 0]
    assert [source for source in SOURCES if (box.work / source).exists()] == [first]
    assert not box.cache.exists()


@pytest.mark.parametrize(("xdg", "folder"), [(None, ".cache"), ("", ".cache"), ("{}/xdg", "xdg")])
def test_cache_needs_no_set_up_and_is_private(box, xdg, folder):
    box.env["XDG_CACHE_HOME"] = xdg and xdg.format(box.home)
    assert [box.probe().compiles, box.probe().compiles] == [1, 0]
    assert (box.home / folder / "clkiln").stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("how", [{"flags": ["--dir", "near"]}, {"env": {"CLKILN_DIR": "near"}}])
def test_relative_folder_stays_put_when_the_application_moves(box, how):
    (box.work / "away").mkdir()
    box.probe("chdir=away", "build=../kernel.cl", **how)
    assert box.probe(**how).compiles == 0


def test_bad_setting_fails_no_build_inside_an_application(box):
    script = 'eval "$("$0" env)"; CLKILN_MAX_SIZE="5 gigs" "$@"'
    command = ["sh", "-c", script, box.command, PROBE, "build=kernel.cl"]
    plain = box.probe(cached=False)
    cold, warm = (box.run(*command, cached=False) for _ in range(2))
    assert (warm.reports, cold.stderr, warm.compiles) == (plain.reports, "", 0)
