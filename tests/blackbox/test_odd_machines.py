"""Machines on which a cache is easily spoilt: after sudo, with few inodes, in a sandbox."""

import os
import sys

import pytest
from harness import CLKILN, PROBE, SUPPORT
from harness.faults import NOBODY, as_another_user, in_namespaces
from harness.fleet import Fleet

# A filter that refuses faccessat2, as those of older container runtimes do; then the command.
DENY_FACCESSAT2 = """
import ctypes, os, struct, sys
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 439), (0x06, 0, 0, 0x50001), (0x06, 0, 0, 0x7FFF0000)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc = ctypes.CDLL(None)
assert libc.prctl(38, 1, 0, 0, 0) == 0
assert libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)), 0, 0) == 0
os.execv(sys.argv[1], sys.argv[1:])
"""


def test_after_a_run_under_sudo_the_message_names_the_owner_and_a_cure_that_works(box):
    user = [*as_another_user(box), CLKILN, "run", "--wait", "--", PROBE, "build=kernel.cl"]
    os.chown(box.home, NOBODY, NOBODY)
    box.probe()
    said = box.run(*user, cached=False).stderr
    assert f"{box.home}/.cache belongs to root" in said and f"sudo chown -R {NOBODY}" in said
    box.run("chown", "-R", NOBODY, box.home / ".cache", cached=False)
    cured = box.run(*user, cached=False)
    assert (cured.compiles, cured.stderr) == (0, "")


def test_some_inodes_stay_free_and_doctor_names_them(box):
    (box.work / "small").mkdir()
    script = """
        mount -t tmpfs -o size=200m,nr_inodes=300,mode=700 tmpfs small
        "$0" run --wait "$1" print=0 programs=400 build=kernel.cl
        : >"$COMPILE_COUNTER_FILE"
        "$0" run --wait "$1" print=0 variant=399 build=kernel.cl
        echo $(stat -f -c %d small) $(grep -c build "$COMPILE_COUNTER_FILE")
        "$0" doctor
    """
    command = [*in_namespaces("--mount"), "sh", "-ec", script, box.command, PROBE]
    run = box.run(*command, cached=False, env={"CLKILN_DIR": box.work / "small"}, status=1)
    free, compiles = map(int, run.stdout.split()[:2])
    assert (free >= 50, compiles, "inodes" in run.stdout) == (True, 0, True)


def test_caching_goes_on_under_a_filter_that_denies_faccessat2(box):
    command = [
        sys.executable,
        "-c",
        DENY_FACCESSAT2,
        CLKILN,
        "run",
        "--wait",
        PROBE,
        "build=kernel.cl",
    ]
    runs = [box.run(*command, cached=False) for _ in "12"]
    assert [(run.compiles, run.stderr) for run in runs] == [(1, ""), (0, "")]


def test_file_system_that_shows_every_file_as_open_gets_advice_that_works_there(box):
    squashed = {"LD_PRELOAD": SUPPORT / "libopen_modes.so", "OPEN_MODES_BELOW": box.work / "share"}
    squashed["ASAN_OPTIONS"] = "verify_asan_link_order=0"
    said = box.probe(env=squashed | {"CLKILN_DIR": box.work / "share"}).stderr
    assert "does not keep owners and modes" in said and "have its owner" not in said
    fleet = Fleet(box, f"file://{box.work}/share/remote", squashed)
    assert [fleet.writer().probe().compiles for _ in "12"] == [1, 0]


@pytest.mark.parametrize("spelling", ["$HOME", "${HOME}"])
def test_variable_in_a_path_of_the_settings_file_is_expanded_or_refused(box, spelling):
    file = box.write("config.toml", f'dir = "{spelling}/kiln"\nlog = "$UNSET/log"\n')
    said = box.probe(env={"CLKILN_CONFIG": file}).stderr
    assert "$UNSET is not set" in said and "line 2" in said
    assert (len(list(box.home.glob("kiln/v1/??/*.entry"))), list(box.root.rglob("$*"))) == (1, [])
