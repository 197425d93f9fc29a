"""The states of a program's headers stay side by side, however their entries travel."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import nvrtc, servers
from harness.fleet import Fleet, patient

pytestmark = pytest.mark.wide
SOURCE = '#include <h.h>\nextern "C" __global__ void k(int* out) { *out = VALUE; }\n'
OFFLINE = {"CLKILN_REMOTE": ""}


@pytest.fixture
def fleet(box):
    return Fleet(box, patient(f"file://{box.root}/remote"))


def compile_in(machine, *states, options=(), **how):
    for state in states:
        machine.write(f"{state}/h.h", f"#define VALUE {state}\n")
    jobs = [{"source": SOURCE, "options": [f"-I{state}", *options]} for state in states]
    return nvrtc.run(machine, *nvrtc.client(nvrtc.library("nvrtc13"), *jobs), **how)


def test_states_of_several_hosts_add_up_in_a_remote_and_in_a_cache(box, fleet):
    importer = fleet.reader(**OFFLINE)
    for states, new in [((1,), 1), ((2,), 1), ((3, 1), 1), ((2, 3), 0)]:
        writer = fleet.writer()
        compile_in(writer, *states, env=OFFLINE)
        assert writer.clkiln("push", "--json").json()["remotes"][0]["uploaded"] == new
        writer.clkiln("export", box.work / "bundle")
        assert importer.clkiln("import", "--json", box.work / "bundle").json()["entries"] == new
    expected = compile_in(box, 1, 2, 3, cached=False).answers
    for machine in [fleet.reader(), importer]:
        run = compile_in(machine, 1, 2, 3)
        assert (run.compiles, run.answers) == (0, expected)

    # Under other numbers, they keep the signatures that they came with.
    passer = fleet.reader()
    compile_in(passer, 3, 2)
    elsewhere = patient(f"file://{box.root}/elsewhere")
    passer.clkiln("push", f"--remote={elsewhere}", "--trust-remote")
    assert compile_in(fleet.reader(CLKILN_REMOTE=elsewhere), 2, 3).compiles == 0


def test_upload_and_fetch_take_no_other_state_s_place(fleet):
    first, second = fleet.writer(), fleet.writer()
    compile_in(first, 1)
    compile_in(second, 2, env=OFFLINE)
    assert compile_in(second, 1, 3).compiles == 1
    assert compile_in(first, 4).compiles == 1
    assert compile_in(second, 1, 2, 3, env=OFFLINE).compiles == 0
    assert compile_in(fleet.reader(), 1, 3, 4).compiles == 0


def test_states_keep_their_places_where_the_writer_cannot_check_them(box, fleet):
    writer = fleet.writer(**OFFLINE)
    compile_in(writer, 1, 2, 3)
    writer.clkiln("export", box.work / "bundle")
    passer = fleet.reader()
    passer.clkiln("import", box.work / "bundle")
    box.clkiln("keygen", "other.key")
    passer.clkiln(
        "push", "--signing-key", box.work / "other.key", env={"CLKILN_TRUSTED_KEYS": None}
    )
    assert compile_in(fleet.reader(), 1, 2, 3).compiles == 0


@pytest.mark.parametrize("case", ["on another remote", "all places taken"])
def test_hosts_that_miss_together_compile_once_whatever_states_are_there(fleet, case):
    with servers.redis() as server:
        urls = [patient(server.url)]
        if case == "on another remote":
            compile_in(fleet.writer(), 1)
            urls.append(fleet.url + "&read-only")
        else:
            compile_in(fleet.writer(CLKILN_REMOTE=urls[0]), *range(1, 9))
        hosts = [fleet.writer(CLKILN_REMOTE=" ".join(urls)) for _ in range(3)]
        with ThreadPoolExecutor(len(hosts)) as pool:
            runs = list(pool.map(lambda host: compile_in(host, 9), hosts))
    assert sum(run.compiles for run in runs) == 1


def test_states_are_fetched_ahead_past_another_that_has_their_number_here(fleet):
    jobs = [{"source": SOURCE, "options": ["-I.", f"-DN={number}"]} for number in range(6)]

    def compiles(machine, state, **how):
        machine.write("h.h", f"#define VALUE {state}\n")
        return nvrtc.run(machine, *nvrtc.client(nvrtc.library("nvrtc13"), *jobs), **how).compiles

    reader = fleet.reader()
    assert [compiles(fleet.writer(), state) for state in (1, 2, 3)] == [6, 6, 6]
    assert compiles(reader, 2, env=OFFLINE) == 6
    # The first program brings one entry, and each of the others two.
    entries = f"len(glob.glob('{reader.cache}/v1/??/*.entry'))"
    jobs[1]["before"] = f"import glob, time\nwhile {entries} < 17: time.sleep(0.05)"
    assert compiles(reader, 3) == 0


def test_state_of_one_remote_does_not_hide_another_s(box, fleet):
    urls = [patient(f"file://{box.root}/{name}") for name in ["one", "two", "three"]]
    for state, url in enumerate(urls):
        compile_in(fleet.writer(CLKILN_REMOTE=url), state)
    assert compile_in(fleet.reader(CLKILN_REMOTE=" ".join(urls)), 2, 1, 0, 3).compiles == 1


def test_recache_replaces_the_state_that_it_compiles(box):
    def contents():
        return {entry.name: entry.read_bytes() for entry in box.entries()}

    compile_in(box, 1)
    first = contents()
    compile_in(box, 2)
    both = contents()
    assert compile_in(box, 2, env={"CLKILN_MODE": "recache"}).compiles == 1
    now = contents()
    assert {name for name in now if now[name] != both[name]} == both.keys() - first.keys()
    assert compile_in(box, 1, 2).compiles == 0


def test_state_that_a_lookup_rejects_does_not_count_as_used(box, fleet):
    writer = fleet.writer()
    compile_in(writer, 1, 2, env=OFFLINE)
    for entry in writer.entries():
        os.utime(entry, (time.time() - 7200,) * 2)
    assert compile_in(writer, 2, env=OFFLINE).compiles == 0
    assert writer.clkiln("push", "--json", "--since=1h").json()["remotes"][0]["uploaded"] == 1
    reader = fleet.reader()
    assert [compile_in(reader, state).compiles for state in (2, 1)] == [0, 1]


def test_revoking_one_state_s_signer_keeps_the_others(box, fleet):
    box.clkiln("keygen", "second.key")
    both = box.write("both.pub", "".join(key.read_text() for key in box.work.glob("*.key.pub")))
    compile_in(fleet.writer(), 1)
    compile_in(
        fleet.writer(CLKILN_SIGNING_KEY=box.work / "second.key", CLKILN_TRUSTED_KEYS=both), 2
    )
    box.clkiln("prune", "--signed-by", "second.key.pub", box.root / "remote")
    reader = fleet.reader(CLKILN_TRUSTED_KEYS=both)
    assert [compile_in(reader, state).compiles for state in (1, 2)] == [0, 1]


def test_new_runner_names_the_architecture_that_the_remote_has(fleet):
    compile_in(fleet.writer(), 1, options=["-arch=sm_80"])
    reader = fleet.reader()
    compile_in(reader, 1, options=["-arch=sm_90"])
    [build] = reader.clkiln("explain", "--json").json()["builds"]
    assert 'the architecture went from "sm_80" to "sm_90"' in build["findings"]
