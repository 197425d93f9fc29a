"""`clkiln explain` names the true cause of each miss."""

import json
import os
import pty
import re

import pytest
from harness import POSE_AS_POCL, PROBE, kernel
from harness.faults import application
from harness.fleet import Fleet

pytestmark = pytest.mark.quick

WITH_HEADER = kernel("VALUE", '#include "value.h"')


def builds(box, *flags):
    return box.clkiln("explain", "--json", *flags).json()["builds"]


def verdict(box):
    """The cause and the findings for the latest run's one build, which the text must show too."""
    (build,) = [each for each in builds(box) if each["outcome"] != "error"]
    text = box.clkiln("explain").stdout
    assert all(finding in text for finding in build["findings"])
    return build["cause"], build["findings"]


def test_with_no_builds_it_says_how_to_get_some(box):
    assert "clkiln run" in box.clkiln("explain").stdout
    assert builds(box) == []
    assert not box.cache.exists()


def test_it_lists_the_latest_run_with_outcome_tier_and_time(box):
    box.probe()
    assert verdict(box)[0] == "new"
    box.probe("contexts=4", "build=kernel.cl")
    found = builds(box)
    assert [each["tier"] for each in found] == ["disk", "memory", "memory", "memory"]
    assert all(each["kernels"] == ["answer"] and each["seconds"] > 0 for each in found)
    text = box.clkiln("explain").stdout
    assert text.startswith("probe, just now, on ")
    assert "answer (3 times)" in text
    assert "4 hits, 0 misses" in text
    assert [each["outcome"] for each in builds(box, "--all")] == ["miss"] + 4 * ["hit"]


def test_the_processes_of_one_run_are_told_together(box):
    box.run("sh", "-c", '"$0" build=kernel.cl; "$0" build=kernel.cl', PROBE)
    assert [each["outcome"] for each in builds(box)] == ["miss", "hit"]


@pytest.mark.drivers("fake", "intel")
def test_a_changed_header_is_named_and_no_other(box):
    box.write("kernel.cl", WITH_HEADER)
    box.write("inc/value.h", '#include "same.h"\n#define VALUE 1\n')
    box.write("inc/same.h", "\n")
    box.probe("options=-I inc", "build=kernel.cl")
    box.write("inc/value.h", '#include "same.h"\n#define VALUE 2\n')
    box.probe("options=-I inc", "build=kernel.cl")
    assert verdict(box) == ("changed", ["header inc/value.h changed"])


def test_a_header_with_two_paths_is_named_once(box):
    box.write("kernel.cl", WITH_HEADER)
    for value in "12":
        box.write("value.h", f"#define VALUE {value}\n")
        box.probe(f"options=-I. -I{box.work}", "build=kernel.cl")
    assert verdict(box) == ("changed", ["header value.h changed"])


def test_a_header_that_shadows_another_is_named(box):
    box.write("kernel.cl", WITH_HEADER)
    box.write("b/value.h", "#define VALUE 1\n")
    box.probe("options=-Ia -Ib", "build=kernel.cl")
    box.write("a/value.h", "#define VALUE 2\n")
    box.probe("options=-Ia -Ib", "build=kernel.cl")
    assert verdict(box) == ("changed", ["header a/value.h is new"])


@pytest.mark.parametrize(
    ("options", "finding"),
    [
        ("-w -D N=8", "the options went from -D N=4 to -D N=8"),
        ("-w -D N=4 -cl-mad-enable", "the options gained -cl-mad-enable"),
        ("-D N=4", "the options lost -w"),
        ("-D N=4 -w", 'the options went from "-w -D N=4" to "-D N=4 -w"'),
    ],
)
def test_changed_options_are_named(box, options, finding):
    box.probe("options=-w -D N=4", "build=kernel.cl")
    box.probe(f"options={options}", "build=kernel.cl")
    assert verdict(box) == ("changed", [finding])


@pytest.mark.parametrize(
    ("variable", "finding"),
    [
        ("FAKECL_DRIVER_VERSION", 'the driver version went from "1" to "2"'),
        ("FAKECL_DEVICES", 'the device went from "1" to "2"'),
        ("CLKILN_NAMESPACE", 'the namespace went from "1" to "2"'),
        ("POCL_CPU_ANYTHING", 'variable POCL_CPU_ANYTHING went from "1" to "2"'),
    ],
)
def test_a_change_around_the_program_is_named(box, variable, finding):
    for value in "12":
        box.probe(env={**POSE_AS_POCL, variable: value})
    assert verdict(box) == ("changed", [finding])


def test_a_rebuilt_driver_is_named(box):
    box.probe()
    box.use_driver("fake-rebuilt")
    box.probe()
    (finding,) = verdict(box)[1]
    assert finding.startswith("driver file libfake_driver_rebuilt.so differs")


def test_the_nearest_build_is_compared_and_not_the_latest(box):
    box.probe("options=-DA", "build=kernel.cl")
    nearest = builds(box)[0]["key"]
    box.probe("options=-DB", "build=kernel.cl", env={"CLKILN_NAMESPACE": "far"})
    box.probe("options=-DC", "build=kernel.cl")
    (build,) = builds(box)
    assert build["nearest"] == nearest
    assert build["differences"] == [
        {"field": "options", "label": "", "before": "-DA", "after": "-DC"}
    ]


def test_an_entry_stands_in_for_a_build_that_the_journal_lacks(box):
    box.probe("options=-DA", "build=kernel.cl")
    for segment in box.cache.rglob("*.journal"):
        segment.unlink()
    box.probe("options=-DB", "build=kernel.cl")
    assert verdict(box) == ("changed", ["the options went from -DA to -DB"])


def test_an_evicted_entry_is_told_from_a_new_source(box):
    box.write("other.cl", kernel(7).replace("answer", "other"))
    small = {"CLKILN_MAX_SIZE": "150k", "FAKECL_PADDING": 100_000}
    box.probe(env=small)
    box.probe("build=other.cl", env=small)
    assert verdict(box)[0] == "new"
    assert box.probe(env=small).compiles == 1
    assert verdict(box)[0] == "evicted"


@pytest.mark.parametrize(
    ("env", "words"),
    [
        ({"CLKILN_MODE": "read-only"}, "read-only"),
        ({"FAKECL_ON_COMPILE": "fail"}, "failed"),
        ({"CLKILN_MAX_SIZE": "10"}, "max_size"),
    ],
)
def test_a_build_that_was_never_stored_is_not_called_evicted(box, env, words):
    box.probe("variant=1", "build=kernel.cl")
    box.probe(env=env, status=None)
    box.probe()
    cause, findings = verdict(box)
    assert cause == "not-stored"
    assert words in findings[0]


def test_damage_and_recache_are_named(box):
    box.probe()
    next(box.cache.rglob("*.entry")).write_bytes(b"broken")
    box.probe()
    assert verdict(box)[0] == "damaged-entry"
    box.probe(env={"CLKILN_MODE": "recache"})
    assert verdict(box)[0] == "recache"


def test_what_a_remote_had_to_do_with_it_is_told(box):
    (box.work / "shared").mkdir()
    fleet = Fleet(box, f"file://{box.work}/shared?timeout=30s")
    fleet.writer().probe()
    box.clkiln("keygen", "other.key")
    reader, wary = fleet.reader(), fleet.reader(CLKILN_TRUSTED_KEYS=box.work / "other.key.pub")
    keyless = fleet.machine()
    for machine in [reader, wary, keyless]:
        machine.probe()
    assert builds(reader)[0]["tier"] == "remote"
    assert verdict(wary)[0] == "untrusted-signer"
    cause, findings = verdict(keyless)
    assert (cause, findings[1].startswith("no remote was asked")) == ("new", True)


def test_a_bypass_comes_with_its_reason_and_the_way_out(box):
    box.write("kernel.cl", kernel("sizeof __TIME__"))
    box.probe()
    (build,) = builds(box)
    assert (build["outcome"], build["cause"]) == ("bypass", "time-macro")
    assert "advice: remove __DATE__" in box.clkiln("explain").stdout


def test_a_source_that_differs_on_every_run_is_spotted(box):
    causes = []
    for run in range(3):
        box.write("kernel.cl", kernel(before=f"// {run}"))
        box.probe()
        causes.append(verdict(box)[0])
    assert causes == ["new", "changed", "unstable"]
    assert "a time or a random value" in builds(box)[0]["advice"]


def test_a_working_folder_that_counts_is_named_with_the_way_out(box):
    for folder in "ab":
        box.write(f"{folder}/kernel.cl", kernel())
        box.probe(f"chdir={folder}", "options=-g", "build=kernel.cl")
    assert verdict(box)[1][0].startswith("the working folder went from")
    assert "-g or __FILE__" in builds(box)[0]["advice"]


def test_a_source_that_hits_between_edits_is_not_called_unstable(box):
    for run in [0, 0, 1, 1, 2]:
        box.write("kernel.cl", kernel(before=f"// {run}"))
        box.probe()
    assert verdict(box)[0] == "changed"


def test_an_application_s_text_cannot_steer_the_terminal_or_break_json(box):
    nasty = "\x1b]0;x\x07\udcff\u009b"
    env = {"FAKECL_DEVICES": f"card{nasty}", "FAKECL_LOG": nasty}
    for options in ["-DA", f"-DA={nasty}"]:
        box.probe("print=0", f"options={options}", "build=kernel.cl", env=env)
    key = builds(box)[0]["key"]
    for command in [["explain"], ["list"], ["show", key], ["doctor"]]:
        text = box.clkiln(*command, env=env).stdout
        assert "card" in text
        assert text.replace("\n", "").isprintable()
        as_json = box.clkiln(*command, "--json", env=env).stdout
        assert as_json.isascii()
        assert "\\ufffd" in json.dumps(json.loads(as_json))


@pytest.mark.parametrize(("env", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_is_for_terminals_that_want_it(box, env, coloured):
    box.probe()
    reader, terminal = pty.openpty()
    box.clkiln("explain", stdout=terminal, env={"TERM": "xterm", **env})
    os.close(terminal)
    with open(reader, "rb", buffering=0) as screen:
        assert (b"\x1b[" in screen.read(4096)) == coloured


def test_every_row_names_its_program_and_has_its_time_and_device(box):
    box.write("dated.cl", kernel("sizeof __TIME__"))
    box.write("broken.cl", kernel(before="#error no").replace("answer", "broken"))
    box.write("part.cl", "int part(void) { return 1; }\n")
    steps = ["build=dated.cl", "build=broken.cl", "link=dated.cl,part.cl"]
    box.probe(*steps, env={"FAKECL_DEVICES": "Card"})
    found = builds(box)
    assert [(each["outcome"], each["kind"], each["program"]) for each in found] == [
        ("bypass", "build", "answer"),
        ("miss", "build", "broken"),
        ("bypass", "compile", "answer"),
        ("miss", "compile", "29 bytes of source"),
        ("bypass", "link", "answer"),
    ]
    assert all(each["seconds"] > 0 and each["device"] == "Card" for each in found)
    text = box.clkiln("explain").stdout
    assert "answer (compile)" in text
    assert "answer (link)" in text


def test_builds_that_share_a_row_show_the_time_of_all(box):
    box.write("quick.cl", kernel("sizeof __TIME__"))
    box.write("slow.cl", kernel("sizeof __TIME__", "#pragma FAKECL_ON_COMPILE=1000"))
    box.probe("build=quick.cl", "build=slow.cl")
    assert re.search(r"bypass +[\d.]+ s +answer \(2 times\)", box.clkiln("explain").stdout)


def test_time_lost_is_counted_for_each_reason(box):
    box.write("dated.cl", kernel("sizeof __TIME__"))
    box.probe("link=dated.cl", env={"FAKECL_ON_COMPILE": 50})
    lost = box.stats()["seconds_lost_by_reason"]
    assert lost == {each["cause"]: each["compile_seconds"] for each in builds(box)}
    assert lost["time-macro"] >= 0.05
    assert box.clkiln("stats").stdout.count(" lost: ") == 2


@pytest.mark.parametrize("env", [{"CLKILN_RECORD": "1"}, {"CLKILN_DUMP": "dump"}])
def test_a_changed_source_shows_its_first_differing_line(box, env):
    box.env.update(env)
    for stamp in ["09:00", "09:01"]:
        box.write("kernel.cl", kernel(before=f"// same\n// made at {stamp}").rstrip())
        box.probe()
    [finding] = verdict(box)[1]
    assert finding.endswith('line 2 went from "// made at 09:00" to "// made at 09:01"')


def test_a_changed_header_shows_its_line_if_the_earlier_run_was_recorded(box):
    box.write("kernel.cl", WITH_HEADER)
    for value, record in [(1, "on"), (2, "off")]:
        box.write("value.h", f"/* Edit {value} */\n#define VALUE {value}\n")
        box.probe("options=-I.", "build=kernel.cl", env={"CLKILN_RECORD": record})
    assert verdict(box)[1][0].endswith('line 2 went from "#define VALUE 1" to "#define VALUE 2"')


def test_a_new_driver_is_the_cause_for_each_variant_and_points_to_warm(box):
    steps = ["options=-DA", "build=kernel.cl", "options=-DB", "build=kernel.cl"]
    box.probe(*steps)
    box.use_driver("fake-rebuilt")
    box.probe(*steps, env={"FAKECL_DRIVER_VERSION": "2"})
    for build in builds(box):
        assert [each["field"] for each in build["differences"]] == ["driver version"]
        assert "--record" in build["advice"]
        assert "clkiln warm" in build["advice"]


def test_the_last_of_many_headers_is_named_or_else_no_false_cause(box):
    names = [f"h{number:04}.h" for number in range(2000)]
    for name in names:
        box.write(name, f"// {name}\n")
    box.write("kernel.cl", kernel(before="".join(f'#include "{name}"\n' for name in names)))
    for text in ["// before\n", "// after\n"]:
        box.write(names[-1], text)
        box.probe("print=0", "options=-I.", "build=kernel.cl")
    assert verdict(box) == ("changed", ["header h1999.h changed"])
    box.clkiln("clear")
    assert verdict(box)[1][0].startswith("a header changed or moved")


def test_an_earlier_read_only_run_is_told_in_the_past(box):
    box.probe("variant=1", "build=kernel.cl")
    box.probe(env={"CLKILN_MODE": "read-only"})
    box.probe()
    [build] = builds(box)
    assert "mode was read-only in that run" in build["findings"][0]
    assert build["advice"] is None


def test_a_failed_upload_is_not_taken_for_a_failure_to_store(box):
    env = {"CLKILN_REMOTE": f"file://{box.work}/kernel.cl/remote", "CLKILN_TRUST_REMOTE": "1"}
    box.probe(env=env)
    box.wait_for_helpers()
    assert "not uploaded" in box.clkiln("explain").stdout
    box.clkiln("clear")
    box.probe()
    assert verdict(box)[0] == "evicted"


def test_an_application_that_only_loads_its_own_binaries_is_told_so(box):
    box.probe("save-binary=saved", "build=kernel.cl")
    assert box.probe("load=saved").loads == 1
    assert "binaries that it keeps itself" in " ".join(box.clkiln("explain").stdout.split())
    assert box.clkiln("explain", "--json").json()["only_own_binaries"] == "probe"
    box.probe("build=kernel.cl", "load=saved")
    assert "1 hit, 0 misses" in box.clkiln("explain").stdout
    assert box.stats()["hits"] == 1


def test_a_run_that_is_longer_than_the_journal_is_said_to_be(box):
    box.env.update(CLKILN_MAX_SIZE="1M")
    application(box, "print=0", "launch=0", "programs=300", "build=kernel.cl")
    assert "no longer listed" in box.clkiln("explain").stdout
    assert {each["cause"] for each in builds(box)} == {"new"}
