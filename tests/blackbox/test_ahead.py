"""Fetching and compiling what an application will ask for next."""

import contextlib
import os
import signal
import socket
import sys
import threading
import time

import pytest
from harness import (
    POSE_AS_NVIDIA,
    POSE_AS_POCL,
    PROBE,
    kernel,
    require_two_cores,
    servers,
    wait_until,
)
from harness.fleet import Fleet, mock, patient, without_notes
from harness.processes import halt
from harness.web import Answer, web

ALL = range(8)
OPENING, REST = ALL[:1], ALL[1:]
NOTHING = {"fetched": 0, "compiled": 0, "wasted": 0}


def builds(box, numbers):
    """Writes the programs that are missing, and gives the probe's steps for them."""
    for n in numbers:
        if not (box.work / f"p{n}.cl").exists():
            box.write(f"p{n}.cl", kernel(100 + n))
    return [f"build=p{n}.cl" for n in numbers]


def start_and_pause(box, then=REST, before=(), **how):
    """The application has built the opening when this returns, and goes on at the gate's word."""
    gate = box.gate()
    run = box.start(
        *before, PROBE, *builds(box, OPENING), f"gate={gate}", *builds(box, then), **how
    )
    gate.wait()
    return run, gate


def run_with_pause(box, entries, then=REST, **how):
    run, gate = start_and_pause(box, then, **how)
    wait_until(lambda: len(box.entries()) >= entries, f"{entries} entries")
    wait_until(lambda: not fetches_ahead(box), "fetching ahead to end")
    gate.open()
    return run.finish()


def fetches_ahead(box):
    return list(box.cache.glob("v1/locks/fetch-ahead-*"))


def keys_of(writer):
    return [each["key"] for each in writer.clkiln("explain", "--json").json()["builds"]]


def orders(box):
    return list(box.cache.glob("v1/??/*.order"))


def ahead(box):
    box.wait_for_helpers()
    return box.stats()["ahead"]


@contextlib.contextmanager
def remote_of(kind, box):
    if kind in ("redis", "redis-with-expiry"):
        with servers.redis() as redis:
            yield redis.url + ("" if kind == "redis" else "?expiry=1h")
    elif kind == "cluster":
        with servers.redis_cluster() as nodes:
            yield nodes[0].url
    elif kind == "http":
        with servers.nginx() as nginx:
            yield f"http://{servers.LOOPBACK}:{nginx.port}/open"
    else:
        yield f"file://{box.root}/shared"


def filled(box, url, **variables):
    fleet = Fleet(box, patient(url), variables)
    writer = fleet.writer()
    writer.probe(*builds(writer, ALL))
    return fleet


@pytest.fixture
def fleet(box):
    return filled(box, f"file://{box.root}/shared")


@pytest.mark.parametrize("kind", ["redis", "redis-with-expiry", "cluster", "http", "file"])
@pytest.mark.quick
def test_the_rest_is_fetched_with_its_supplements_before_it_is_asked_for(box, kind):
    with remote_of(kind, box) as url:
        reader = filled(box, url, **POSE_AS_NVIDIA, FAKECL_PADDING="200000").reader()
        run, gate = start_and_pause(reader)
        wait_until(lambda: len(reader.entries()) == len(ALL), "the rest")
        wait_until(lambda: not fetches_ahead(reader), "their supplements")
    assert len(list(reader.cache.glob("v1/??/*.supplement"))) == len(ALL)
    gate.open()
    assert run.finish().compiles == 0
    assert ahead(reader) == {**NOTHING, "fetched": len(REST)}
    assert reader.stats()["errors"] == 0


@pytest.mark.parametrize("pose", [{}, POSE_AS_NVIDIA], ids=["entries", "with-supplements"])
def test_redis_is_asked_for_the_rest_over_one_connection(box, pose):
    def connections():
        (line,) = (each for each in redis.ask("INFO") if "total_connections_received" in each)
        return int(line.split(":")[1])

    with servers.redis() as redis:
        fleet = filled(box, redis.url, **pose)
        before = connections()
        assert run_with_pause(fleet.reader(), len(ALL)).compiles == 0
        assert connections() - before <= 3  # For the first entry, the order, and this question.


def test_an_entry_that_is_slow_to_come_holds_up_no_other(box):
    with web() as server:
        fleet = Fleet(box, patient(server.url()))
        writer = fleet.writer()
        writer.probe(*builds(writer, ALL))
        slow = keys_of(writer)[4]
        release = threading.Event()
        server.intercept = lambda request: slow in request.path and release.wait() and None
        server.requests.clear()
        run, gate = start_and_pause(fleet.reader(), [3, 5, 6, 7])
        wait_until(lambda: any(slow in each.path for each in server.requests), "the slow request")
        gate.open()
        assert run.finish().compiles == 0
        release.set()


def test_the_application_does_not_wait_behind_an_entry_in_the_pipeline(box):
    held, release = threading.Event(), threading.Event()

    def handle(client):
        """Holds back a pipeline's commands from the slow one on, as a large reply would."""

        def answer():
            with contextlib.suppress(OSError):
                while data := server.recv(1 << 16):
                    client.sendall(data)

        with socket.create_connection((servers.LOOPBACK, redis.port)) as server:
            threading.Thread(target=answer, daemon=True).start()
            while data := client.recv(1 << 16):
                first, found, rest = data.partition(slow)
                server.sendall(first)
                if found:
                    held.set()
                    release.wait()
                server.sendall(found + rest)

    with servers.redis() as redis, mock(handle) as relay:
        fleet = Fleet(box, patient(redis.url))
        writer = fleet.writer()
        writer.probe(*builds(writer, ALL))
        slow = keys_of(writer)[4].encode()
        url = redis.url.replace(f":{redis.port}", f":{relay.port}") + "?timeout=10min"
        run, gate = start_and_pause(fleet.reader(CLKILN_REMOTE=url), [3, 5, 6, 7])
        wait_until(held.is_set, "the pipeline")
        gate.open()
        assert run.finish().compiles == 0
        release.set()


def test_the_order_is_asked_for_beside_the_first_entry_and_no_entry_twice(box):
    with web() as server:
        reader = filled(box, server.url()).reader()
        server.requests.clear()
        server.intercept = lambda _: wait_until(lambda: len(server.requests) > 1, "the other")
        assert reader.probe(*builds(reader, ALL)).compiles == 0
        reader.wait_for_helpers()
        assert sorted(each.path for each in server.requests) == sorted(without_notes(server.files))


def test_a_far_web_server_is_asked_for_the_rest_side_by_side(box):
    def hold(request):
        time.sleep(0.04)
        if request.path.endswith(rest):
            wait_until(lambda: len(server.requests) > len(ALL), "the rest side by side")

    with web() as server:
        fleet = Fleet(box, patient(server.url()))
        writer = fleet.writer()
        writer.probe(*builds(writer, ALL))
        rest = tuple(keys_of(writer)[1:])
        server.requests.clear()
        server.intercept = hold
        assert run_with_pause(fleet.reader(), len(ALL)).compiles == 0


def supplements_fetched(fleet):
    reader = fleet.reader()
    assert run_with_pause(reader, len(ALL)).compiles == 0
    assert reader.stats()["errors"] == 0
    return len(list(reader.cache.glob("v1/??/*.supplement")))


@pytest.mark.parametrize("flags", [[], ["--mode=recache"]], ids=["push", "race"])
def test_supplements_of_another_hosts_entries_displace_none(box, flags):
    with web() as server:
        fleet = Fleet(box, patient(server.url()), POSE_AS_NVIDIA)
        first, late = fleet.writer(), fleet.writer()
        late.probe(*builds(late, ALL), env={"CLKILN_REMOTE": None})
        first.probe(*builds(first, ALL))
        before = dict(server.files)
        entries = {k: v for k, v in before.items() if k.endswith(tuple(keys_of(first)))}
        late.clkiln("push", *flags)
        assert (len(server.files) > len(before)) == bool(flags)
        server.files.update(entries)  # As if the first host's had arrived last.
        assert supplements_fetched(fleet) == len(ALL)


def test_a_first_remote_that_refuses_leaves_the_guesses_to_the_second(box):
    with web() as server, web(lambda _: Answer(500)) as broken:
        fleet = filled(box, server.url())
        server.requests.clear()
        reader = fleet.reader(CLKILN_REMOTE=f"{patient(broken.url())} {patient(server.url())}")
        assert run_with_pause(reader, len(ALL)).compiles == 0
        assert len(server.requests) == len(ALL) + 1  # And the order.


def test_a_build_asks_by_itself_for_a_supplement_whose_guess_failed(box):
    with web() as server:
        fleet = Fleet(box, patient(server.url()), POSE_AS_NVIDIA)
        writer = fleet.writer()
        writer.probe(*builds(writer, OPENING))
        server.requests.clear()
        reader = fleet.reader(CLKILN_AHEAD="false")
        reader.probe(*builds(reader, OPENING))
        own = {each.path for each in server.requests}
        server.intercept = lambda request: None if request.path in own else Answer(503)
        reader = fleet.reader()
        assert reader.probe(*builds(reader, OPENING)).compiles == 0
        assert len(list(reader.cache.glob("v1/??/*.supplement"))) == 1
        assert reader.stats()["errors"] == 0


def test_a_miss_waits_for_neither_the_order_nor_the_supplement(box):
    release = threading.Event()
    with web() as server:
        fleet = Fleet(box, f"{server.url()}?timeout=10m", POSE_AS_NVIDIA)
        first = fleet.reader(CLKILN_AHEAD="false")
        first.probe(*builds(first, OPENING))
        own = {each.path for each in server.requests}
        server.intercept = lambda request: request.path not in own and release.wait() and None
        reader = fleet.reader()
        try:
            assert reader.probe(*builds(reader, OPENING)).compiles == 1
        finally:
            release.set()


def test_no_connection_stays_open_that_has_carried_no_request(box):
    def refuse(connection):
        with connection.makefile("rb") as stream:
            if any(line == b"\r\n" for line in stream):
                connection.sendall(b"HTTP/1.0 404 X\r\nContent-Length: 0\r\n\r\n")
        ended.append(connection)

    ended = []
    box.probe(*builds(box, ALL))
    (first,) = (each for each in box.entries() if each.stem == keys_of(box)[0])
    first.unlink()
    with mock(refuse) as server:
        remote = {"CLKILN_REMOTE": patient(f"http://{server.address}"), "CLKILN_TRUST_REMOTE": "1"}
        run, gate = start_and_pause(box, env=remote)
        wait_until(lambda: len(ended) == len(server.connections), "their end", timeout=60)
        gate.open()
        assert run.finish().compiles == 1


@pytest.mark.parametrize("variable", ["http_proxy", "ALL_PROXY"])
def test_no_connection_goes_past_a_proxy(box, variable):
    with mock(lambda connection: None) as server, mock(lambda connection: None) as proxy:
        fleet = Fleet(box, f"http://{server.address}?timeout=300ms")
        reader = fleet.reader(**{variable: f"http://{proxy.address}"})
        assert reader.probe(*builds(reader, OPENING)).compiles == 1
        assert proxy.connections
        assert not server.connections


def test_wrong_guesses_fill_little_of_a_small_cache(box):
    fleet = filled(box, f"file://{box.root}/shared", FAKECL_PADDING="100000")
    reader = fleet.reader(CLKILN_MAX_SIZE="2M")
    run_with_pause(reader, 2, then=[])
    assert ahead(reader) == {"fetched": 2, "compiled": 0, "wasted": 2}


def test_a_run_that_only_hits_leaves_no_order_and_starts_no_helper(box):
    writer = Fleet(box, f"file://{box.root}/shared").writer()
    writer.probe(*builds(writer, ALL), env={"CLKILN_AHEAD": "false"})
    writer.wait_for_helpers()
    spy = writer.write("spy", f"#!/bin/sh\ntouch {writer.work}/started\n")
    spy.chmod(0o755)
    assert writer.probe(*builds(writer, ALL), env={"CLKILN_HELPER": spy}).compiles == 0
    assert not orders(writer)
    writer.probe(*builds(writer, ALL), env={"CLKILN_HELPER": spy, "CLKILN_RECORD": "true"})
    assert orders(writer)
    assert not (writer.work / "started").exists()


def test_an_order_holds_across_devices(fleet):
    other = {"FAKECL_DEVICES": "another"}
    writer = fleet.writer(**other, CLKILN_AHEAD="false")
    writer.probe(*builds(writer, ALL))
    assert not orders(writer)
    assert run_with_pause(fleet.reader(**other), len(ALL)).compiles == 0


def test_explain_and_stats_show_what_was_used_and_wasted(fleet):
    reader = fleet.reader()
    run_with_pause(reader, len(ALL), then=[3, 4])
    assert ahead(reader) == {"fetched": 7, "compiled": 0, "wasted": 5}
    told = reader.clkiln("explain", "--json").json()
    assert [each["ahead"] for each in told["builds"]] == [None] + ["fetched"] * 2
    assert told["ahead"] == ahead(reader)
    assert reader.clkiln("explain").stdout.count("hit, fetched ahead") == 2
    for command in ["explain", "stats"]:
        assert "7 fetched, 0 compiled, 5 wasted" in reader.clkiln(command).stdout
    reader.clkiln("stats", "--zero")
    assert ahead(reader) == NOTHING


def test_with_the_setting_off_a_run_asks_for_nothing_but_its_keys(box):
    with web() as server:
        reader = filled(box, server.url()).reader(CLKILN_AHEAD="false")
        server.requests.clear()
        assert reader.probe(*builds(reader, ALL)).compiles == 0
        reader.wait_for_helpers()
        assert (len(server.requests), orders(reader)) == (len(ALL), [])


def test_an_order_that_a_stranger_signed_is_not_followed(fleet, box):
    box.clkiln("keygen", "stranger.key")
    stranger = fleet.machine(CLKILN_SIGNING_KEY=box.work / "stranger.key", FAKECL_DEVICES="other")
    stranger.probe(*builds(stranger, range(9)))
    reader = fleet.reader()
    run, gate = start_and_pause(reader, then=[])
    gate.open()
    run.finish()
    reader.wait_for_helpers()
    assert (len(reader.entries()), orders(reader)) == (len(OPENING), [])


@pytest.mark.parametrize("kind", ["redis", "file"])
def test_an_entry_that_a_stranger_signed_is_not_fetched_ahead(box, kind):
    with remote_of(kind, box) as url:
        fleet = filled(box, url)
        box.clkiln("keygen", "stranger.key")
        stranger = fleet.machine(CLKILN_SIGNING_KEY=box.work / "stranger.key")
        stranger.probe(*builds(stranger, [5]))
        reader = fleet.reader()
        assert run_with_pause(reader, len(ALL) - 1).compiles == 1
        assert ahead(reader) == {**NOTHING, "fetched": len(REST) - 1}


def test_an_order_names_nothing_and_a_damaged_one_is_replaced(box):
    steps = [f"options=-I {box.work} -DSECRET", *builds(box, ALL)]
    box.probe(*steps)
    (order,) = orders(box)
    whole = order.read_bytes()
    assert not any(word in whole for word in [b"SECRET", b"answer", b"probe", bytes(box.root)])
    order.write_bytes(whole[:-9])
    (damaged,) = box.clkiln("verify", "--dry-run", "--json", status=1).json()["damaged"]
    assert damaged["what"] == "order"
    box.entries()[0].unlink()
    assert box.probe(*steps).compiles == 1
    assert order.read_bytes() == whole


def test_an_order_is_bounded(box):
    box.probe("print=0", "launch=0", "programs=600", "build=kernel.cl")
    (order,) = orders(box)
    assert int.from_bytes(order.read_bytes()[32:40], "little") == 512


def test_push_takes_the_order_along(box):
    fleet = Fleet(box, f"file://{box.root}/shared")
    writer = fleet.writer()
    writer.probe(*builds(writer, ALL), env={"CLKILN_REMOTE": None})
    writer.clkiln("push")
    assert run_with_pause(fleet.reader(), len(ALL)).compiles == 0


# Compiling ahead


def record(box, programs=ALL):
    """Leaves recordings and their order, and no entry."""
    require_two_cores()
    run = box.probe(*builds(box, programs), env={"CLKILN_RECORD": "true"})
    box.wait_for_helpers()
    for entry in box.entries():
        entry.unlink()
    box.empty_driver_cache()
    return run


@pytest.mark.drivers("fake", "pocl", "intel", "nvidia")
@pytest.mark.quick
def test_recorded_programs_are_compiled_before_they_are_asked_for(box):
    first, rest = record(box, ALL[:4]), ALL[1:4]
    run, gate = start_and_pause(box, rest, env={"CLKILN_CAPTURE_DELAY": "1h"})
    stored = len(rest) + (box.driver != "pocl")  # There the opening waits for its capture.
    wait_until(lambda: len(box.entries()) >= stored, "the guesses")
    gate.open()
    assert (run.finish().compiles, run.results) == (len(OPENING), first.results)
    assert ahead(box) == {**NOTHING, "compiled": len(rest)}


@pytest.mark.parametrize("pose", [{}, POSE_AS_POCL], ids=["at-once", "by-helper"])
def test_the_application_joins_a_compile_that_is_under_way(box, pose):
    box.env.update(pose)
    compiling = box.gate()
    box.write("p3.cl", kernel(3, f"#pragma FAKECL_ON_COMPILE=gate:{compiling}"))
    compiling.open()
    record(box)
    compiling.path.unlink()
    compiling.reached.unlink(missing_ok=True)
    # At the workers' own priority it never finds them starved, however busy the machine is.
    run, gate = start_and_pause(box, then=[3], before=["nice", "-n10"])
    compiling.wait()
    gate.open()
    wait_until(lambda: len(box.entries()) >= len(REST) - 3, "its core to go to other guesses")
    compiling.open()
    assert run.finish().compiles == len(OPENING)


def test_a_header_that_was_edited_is_read_as_it_is_now(box):
    for n in ALL:
        box.write(f"p{n}.cl", kernel(f"SHARED + {n}", '#include "shared.h"'))
    box.write("shared.h", "#define SHARED 0\n")
    require_two_cores()
    box.probe(*builds(box, ALL), env={"CLKILN_RECORD": "true"})
    for edit in [1, 2]:
        box.write("shared.h", f"#define SHARED {edit}\n")
        run = run_with_pause(box, len(ALL) * (edit + 1))
        assert (run.compiles, run.helper_compiles) == (len(OPENING), len(REST))
        box.wait_for_helpers()


def test_a_recording_under_another_programs_name_is_not_compiled_ahead(box):
    first = record(box)
    recordings = list(box.cache.glob("v1/??/*.recording"))
    contents = [each.read_bytes() for each in recordings]
    for recording, content in zip(recordings, contents[1:] + contents[:1], strict=True):
        recording.write_bytes(content)
    run, gate = start_and_pause(box)
    box.wait_for_helpers()
    gate.open()
    assert (run.finish().compiles, run.helper_compiles) == (len(ALL), 0)
    assert run.results == first.results


def test_a_bundle_brings_the_order_to_a_new_card(box):
    record(box)
    box.clkiln("keygen", "ci.key")
    box.clkiln("export", "--recordings", "--signing-key=ci.key", "all.bundle")
    other = box.another_machine()
    other.env["FAKECL_DEVICES"] = "new card"
    other.clkiln("import", f"--trusted-keys={box.work}/ci.key.pub", box.work / "all.bundle")
    run = run_with_pause(other, len(ALL))
    assert (run.compiles, run.helper_compiles) == (len(OPENING), len(REST))


@pytest.fixture
def stuck(box):
    """A gate at which every guess stops."""
    gate = box.gate()
    for n in REST:
        box.write(f"p{n}.cl", kernel(n, f"#pragma FAKECL_ON_COMPILE=gate:{gate}"))
    gate.open()
    record(box)
    gate.path.unlink()
    gate.reached.unlink(missing_ok=True)
    return gate


def test_run_does_not_wait_for_a_guess_and_guessing_ends_with_the_application(box, stuck):
    run, gate = start_and_pause(box, then=[], env={"CLKILN_MAX_WORKERS": 1})
    stuck.wait()
    gate.open()
    run.finish()
    assert ahead(box) == {"fetched": 0, "compiled": 1, "wasted": 1}


def test_guessing_ends_when_the_application_leaves_the_order(box, stuck):
    first, second = box.gate(), box.gate()
    others = builds(box, range(20, 23))
    run = box.start(PROBE, *builds(box, OPENING), f"gate={first}", *others, f"gate={second}")
    stuck.wait()
    first.open()
    second.wait()
    box.wait_for_helpers()
    second.open()
    assert run.finish().compiles == 4


def test_guesses_run_at_a_low_priority_and_the_application_keeps_no_descriptor(box, stuck):
    gate = box.gate()
    steps = [*builds(box, OPENING), f"gate={gate}", "usage"]
    run = box.start(PROBE, *steps, env={"CLKILN_MAX_WORKERS": 1})
    stuck.wait()
    assert max(os.getpriority(os.PRIO_PROCESS, pid) for pid in box.helpers()) >= 10
    gate.open()
    plain = box.probe(*steps, env={"CLKILN_AHEAD": "false"})
    assert run.finish().reports[-1]["descriptors"] == plain.reports[-1]["descriptors"]


STARVED_HOLDER = """
import fcntl, os, sys
os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})
if os.fork():
    os.nice(19)
    fcntl.lockf(lease := open(sys.argv[1], "w"), fcntl.LOCK_EX)
    print(flush=True)
while not os.path.exists(sys.argv[2]):
    pass
"""


def test_the_application_does_not_wait_for_a_compile_that_gets_no_core(box):
    box.probe()
    (entry,) = box.entries()
    entry.unlink()
    lease, end = box.cache / "v1/locks" / entry.stem, box.gate()
    holder = box.start(sys.executable, "-c", STARVED_HOLDER, lease, end.path, cached=False)
    holder.process.stdout.readline()
    assert box.probe(env={"CLKILN_LEASE_TIMEOUT": "1h"}).compiles == 1
    end.open()


def test_guessing_ends_once_the_application_has_waited_in_vain(box, stuck):
    first, second = box.gate(), box.gate()
    steps = [*builds(box, OPENING), f"gate={first}", *builds(box, REST), f"gate={second}"]
    run = box.start(PROBE, *steps, env={"CLKILN_MAX_WORKERS": 1})
    stuck.wait()
    halt(max(box.helpers(), key=lambda pid: os.getpriority(os.PRIO_PROCESS, pid)), signal.SIGSTOP)
    stuck.open()
    first.open()
    second.wait()
    box.wait_for_helpers()
    second.open()
    assert (run.finish().compiles, len(run.reports)) == (len(ALL), len(ALL))


def test_a_guess_that_is_killed_leaves_the_compile_to_the_application(box, stuck):
    run, gate = start_and_pause(box)
    stuck.wait()
    gate.open()
    for pid in box.helpers():
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, 9)
    stuck.open()
    assert len(run.finish().reports) == len(box.entries()) == len(ALL)


@pytest.mark.parametrize("why", ["one core", "setting", "no recordings"])
def test_no_helper_starts_where_nothing_is_to_be_compiled_ahead(box, why):
    record(box)
    one = {min(os.sched_getaffinity(0))}
    how = {
        "one core": {"preexec_fn": lambda: os.sched_setaffinity(0, one)},
        "setting": {"env": {"CLKILN_AHEAD": "false"}},
    }
    if why == "no recordings":
        for recording in box.cache.glob("v1/??/*.recording"):
            recording.unlink()
    run, gate = start_and_pause(box, **how.get(why, {}))
    assert not box.helpers()
    gate.open()
    assert (run.finish().compiles, run.helper_compiles) == (len(ALL), 0)


def test_guessing_ends_when_the_drivers_own_cache_serves_the_application(box, stuck):
    slow = box.gate()
    box.write("p0.cl", kernel(0, f"#pragma FAKECL_ON_COMPILE=gate:{slow}"))
    stuck.open()
    first = box.start(PROBE, *builds(box, ALL), env={"CLKILN_RECORD": "true"})
    slow.wait()
    time.sleep(4)  # Its recording has that time, and the next compile takes none.
    slow.open()
    first.finish()
    for entry in box.entries():
        entry.unlink()
    stuck.path.unlink()
    run, gate = start_and_pause(box, then=[])
    box.wait_for_helpers()
    gate.open()
    run.finish()


def test_a_guess_does_not_hide_the_first_miss_of_a_run(box):
    record(box)
    fleet = Fleet(box, f"file://{box.root}/shared")
    writer = fleet.writer()
    writer.probe(*builds(writer, OPENING))
    box.env.update(CLKILN_REMOTE=fleet.url, CLKILN_TRUSTED_KEYS=f"{fleet.key}.pub")
    run, gate = start_and_pause(box, then=[3], flags=["--fail-on-miss"])
    gate.open()
    assert (run.finish(None).status, run.compiles) == (1, 1)
