"""Servers and helpers that fail, and applications that are hard on their descriptors."""

import hashlib
import hmac
import os
import re
import signal
import socket
import time

import pytest
from harness import POSE_AS_POCL, PROBE, SUPPORT, servers, wait_until
from harness.fleet import ENTRY, Fleet, logged, mock, parcels, patient, relay
from harness.processes import halt, wait_for_ended_threads


def url_of(scheme, server, options="timeout=300ms"):
    if scheme == "s3":
        return f"s3://kiln?endpoint=http://{server.address}&{options}"
    return f"{scheme}://{server.address}?{options}"


@pytest.mark.parametrize("scheme", ["redis", "http", "s3"])
def test_mute_server_is_asked_once_for_the_builds_of_many_processes(box, scheme):
    with mock(lambda connection: None) as server:
        writer = Fleet(box, url_of(scheme, server, "timeout=1s")).writer()
        for first in (0, 10, 20):
            compiles, log = logged(writer, "programs=10", f"variant={first}", "build=kernel.cl")
            assert (compiles, log.count("remote-unavailable")) == (10, 10)
        assert len(server.connections) == 2  # For the first entry, and beside it the order.
        assert writer.stats()["errors"] == 1


def trickle(start):
    def handle(connection):
        connection.sendall(start)
        while True:
            connection.sendall(b"x")
            time.sleep(0.05)

    return handle


def flood(start, piece=b"x" * (1 << 20)):
    def handle(connection):
        connection.recv(4096)
        connection.sendall(start)
        while True:
            connection.sendall(piece)

    return handle


OK = b"HTTP/1.1 200 OK\r\n"
MISBEHAVIOURS = {
    "redis trickles": ("redis", trickle(b"$100000\r\n"), "300ms", "in time"),
    "redis announces a terabyte": ("redis", flood(b"$1000000000000\r\n"), "30s", "128 MiB"),
    "redis never ends a line": ("redis", flood(b"+"), "30s", "not one that Redis gives"),
    "redis sends a huge array": ("redis", flood(b"*2000000000\r\n"), "30s", "not one that"),
    "redis is a web server": ("redis", flood(OK), "30s", "not one that Redis gives"),
    "redis hangs up": ("redis", lambda c: c.shutdown(socket.SHUT_RDWR), "30s", "connection"),
    "http trickles": ("http", trickle(OK + b"\r\n"), "300ms", "in time"),
    "http never ends its body": ("http", flood(OK + b"\r\n"), "30s", "128 MiB"),
    "http never ends its headers": ("http", flood(OK, b"A: b\r\n" * 99), "300ms", "unavailable"),
    "http announces a terabyte": (
        "http",
        flood(OK + b"Content-Length: 1000000000000\r\n\r\n"),
        "30s",
        "128 MiB",
    ),
}


@pytest.mark.quick
@pytest.mark.parametrize("name", MISBEHAVIOURS)
def test_slow_endless_or_senseless_reply_is_cut_off(box, name):
    scheme, handle, timeout, complaint = MISBEHAVIOURS[name]
    with mock(handle) as server:
        compiles, log = logged(Fleet(box, url_of(scheme, server, f"timeout={timeout}")).reader())
    assert (compiles, complaint in log) == (1, True), log


@pytest.mark.parametrize("direction", ["download", "upload"])
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP], ids=["killed", "frozen"])
def test_server_that_stops_in_mid_transfer_fails_no_build(box, blow, direction):
    large = {"FAKECL_PADDING": 8 << 20}
    expected = box.probe(cached=False).results
    blows = []
    with servers.redis() as redis:
        fleet = Fleet(box, patient(redis.url))
        if direction == "download":
            fleet.writer().probe(env=large)
        with relay(
            redis.port, 1 << 18, lambda: blows.append(redis.process.send_signal(blow))
        ) as via:
            # It must not run out before the blow, and only a frozen server is waited for.
            timeout = "30s" if blow == signal.SIGKILL else "3s"
            url = redis.url.replace(str(redis.port), f"{via.port}?timeout={timeout}")
            machine = fleet.writer(CLKILN_REMOTE=url)
            run = machine.probe(env=large)
    assert blows
    assert (run.compiles, run.results, len(run.stderr.splitlines())) == (1, expected, 1)
    assert machine.stats()["errors"] >= 1


def test_local_hit_starts_no_helper_and_opens_no_connection(box):
    with mock(lambda connection: None) as server:
        reader = Fleet(box, url_of("redis", server)).reader()
        reader.probe(env={"CLKILN_REMOTE": None})
        gate = reader.gate()
        run = reader.start(PROBE, "build=kernel.cl", f"gate={gate}")
        gate.wait()
        assert (reader.helpers(), server.connections) == ([], [])
        gate.open()
        assert run.finish().compiles == 0


def test_fetches_of_different_keys_do_not_wait_for_each_other(box):
    with mock(lambda connection: None) as server:
        reader = Fleet(box, url_of("redis", server, "timeout=10min")).reader()
        run = reader.start(PROBE, "threads=4", "variant-per-thread", "build=kernel.cl")
        wait_until(lambda: len(server.connections) == 5, "four fetches at once, and the order's")
        assert len(reader.helpers()) == 1
    assert run.finish().compiles == 4


def test_upload_does_not_hold_up_the_application(box):
    def miss_then_stall(connection):
        while connection.recv(1 << 16).startswith(b"GET"):
            connection.sendall(b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
        uploads.append(connection)

    uploads = []
    with mock(miss_then_stall) as server:
        writer = Fleet(box, url_of("http", server, "timeout=10min")).writer()
        assert writer.probe(flags=["--no-wait"]).compiles == 1
        wait_until(lambda: uploads, "the upload to begin")
        assert list(writer.cache.glob("v1/pending/*.upload"))


@pytest.fixture
def filled(box):
    """A fleet whose folder holds the first three variants."""
    fleet = Fleet(box, patient(f"file://{box.root}/shared"))
    fleet.writer().probe("programs=3", "build=kernel.cl")
    return fleet


def test_application_keeps_no_descriptor_or_child_and_the_helper_leaves_after_it(filled):
    def run_to_the_end():
        gate = reader.gate()
        run = reader.start(PROBE, "programs=3", "build=kernel.cl", f"gate={gate}", "usage")
        gate.wait()
        wait_for_ended_threads(run.calls[0].pid)
        gate.open()
        return run.finish()

    reader = filled.reader()
    fetched, local = run_to_the_end(), run_to_the_end()
    assert fetched.compiles == 0
    for quantity in ("descriptors", "threads", "has_child"):
        assert fetched.reports[-1][quantity] == local.reports[-1][quantity]
    wait_until(lambda: not reader.processes(), "the helper to leave", timeout=30)


def test_forked_child_fetches_too(filled):
    steps = ["build=kernel.cl", "fork", "variant=1", "build=kernel.cl"]
    assert filled.reader().probe(*steps).compiles == 0


@pytest.mark.parametrize(("blow", "compiles"), [(signal.SIGKILL, 0), (signal.SIGSTOP, 2)])
def test_dead_helper_is_replaced_and_a_frozen_one_is_given_up(filled, blow, compiles):
    reader = filled.reader()
    gate = reader.gate()
    later = ["variant=1", "programs=2", "build=kernel.cl"]
    run = reader.start(PROBE, "build=kernel.cl", f"gate={gate}", *later)
    gate.wait()
    helpers = reader.helpers()
    assert helpers
    for pid in helpers:
        halt(pid, blow)
    gate.open()
    assert run.finish().compiles == compiles
    assert reader.stats()["errors"] == (1 if compiles else 0)


@pytest.mark.parametrize("helper", ["/bin/true", "/nowhere/clkiln"])
def test_helper_that_is_missing_or_ends_at_once_fails_no_build(filled, helper):
    compiles, log = logged(filled.reader(CLKILN_HELPER=helper))
    assert (compiles, "helper" in log) == (1, True)


@pytest.mark.quick
def test_pipe_in_a_shared_folder_costs_only_its_own_entry(filled):
    [first, *_] = entries = parcels(filled.box.root / "shared", ENTRY)
    first.unlink()
    os.mkfifo(first)
    compiles, log = logged(filled.reader(), f"programs={len(entries)}", "build=kernel.cl")
    assert (compiles, "is no file" in log) == (1, True)


def test_folder_that_hangs_costs_one_timeout(box):
    mount = box.root / "mount"
    hang = {"LD_PRELOAD": SUPPORT / "libfault_injector.so", "FAULT_HANGS_IN": mount}
    reader = Fleet(box, f"file://{mount}?timeout=300ms").reader(**hang)
    compiles, log = logged(reader, "programs=3", "build=kernel.cl")
    assert (compiles, "in time" in log, reader.stats()["errors"]) == (3, True, 1)
    wait_until(lambda: not reader.processes(), "the helper to leave", timeout=30)


def test_upload_waits_for_a_server_that_is_down_and_for_its_credentials(box):
    [port] = servers.free_ports(1)
    with servers.redis(port) as redis:
        fleet = Fleet(box, patient(redis.url))
    writer = fleet.writer()
    writer.probe()
    writer.clkiln("flush", status=1)
    with servers.redis(port) as redis:
        other = f"file://{box.root}/other"
        refused = writer.clkiln("flush", env={"CLKILN_REMOTE": other}, status=1)
        assert "credentials are not known" in refused.stderr
        assert not (box.root / "other").exists()
        writer.clkiln("flush", env={"CLKILN_SIGNING_KEY": None})
        assert fleet.reader().probe().compiles == 0


def test_capture_goes_to_its_owners_remote_whoever_serves_the_queue(box):
    with servers.redis() as redis:
        fleet = Fleet(box, patient(redis.url), POSE_AS_POCL)
        writer = fleet.writer()
        gate = writer.gate()
        neighbour = {"CLKILN_REMOTE": f"file://{box.root}/other", "CLKILN_CAPTURE_DELAY": "1h"}
        steps = ["variant=1", "build=kernel.cl", f"gate={gate}"]
        writer.start(PROBE, *steps, flags=["--no-wait"], env=neighbour)
        gate.wait()
        writer.probe(flags=["--no-wait"])
        wait_until(lambda: redis.ask("KEYS", "*"), "the upload")
        assert fleet.reader().probe().compiles == 0
        assert not (box.root / "other").exists()


def test_entry_that_the_driver_refused_is_not_fetched_again(filled):
    reader = filled.reader(FAKECL_GENERATION=2)
    assert "refused-entry" in logged(reader)[1]
    for entry in reader.cache.glob("v1/*/*.entry"):
        entry.unlink()
    again = reader.probe()
    assert (again.compiles, again.loads) == (1, 0)


def signature_by_the_book(method, path, headers, body, secret):
    """AWS Signature Version 4, as S3 checks it."""
    scope, names = re.search(
        r"=kiln/(\S+), *SignedHeaders=(\S+),", headers["authorization"]
    ).groups()
    assert {name for name in headers if name.startswith("x-amz-")} <= set(names.split(";"))
    assert headers["x-amz-content-sha256"] == hashlib.sha256(body).hexdigest()
    lines = [f"{name}:{headers[name]}" for name in sorted(names.split(";"))]
    request = "\n".join([method, path, "", *lines, "", names, headers["x-amz-content-sha256"]])
    digest = hashlib.sha256(request.encode()).hexdigest()
    key = f"AWS4{secret}".encode()
    for part in [
        *scope.split("/"),
        f"AWS4-HMAC-SHA256\n{headers['x-amz-date']}\n{scope}\n{digest}",
    ]:
        key = hmac.digest(key, part.encode(), "sha256")
    return scope, key.hex()


def test_s3_requests_sign_their_content_region_and_session_token(box):
    def record(connection):
        stream = connection.makefile("rb")
        while first := stream.readline().decode().split():
            pairs = (line.decode().split(":", 1) for line in iter(stream.readline, b"\r\n"))
            headers = {name.lower(): value.strip() for name, value in pairs}
            requests.append(
                (*first[:2], headers, stream.read(int(headers.get("content-length", 0))))
            )
            status = b"404" if first[0] == "GET" else b"200"
            connection.sendall(b"HTTP/1.1 " + status + b" X\r\nContent-Length: 0\r\n\r\n")

    requests = []
    with mock(record) as server:
        variables = {
            "AWS_ENDPOINT_URL_S3": f"http://{server.address}",
            "AWS_REGION": "eu-north-1",
            "AWS_ACCESS_KEY_ID": "kiln",
            "AWS_SECRET_ACCESS_KEY": servers.PASSWORD,
            "AWS_SESSION_TOKEN": "a/session+token==",
        }
        writer = Fleet(box, patient("s3://bucket/a b"), variables).writer()
        writer.probe()
        writer.wait_for_helpers()
    assert sorted(request[0] for request in requests) == ["GET"] * 3 + ["PUT"] * 2
    for method, path, headers, body in requests:
        scope, signature = signature_by_the_book(method, path, headers, body, servers.PASSWORD)
        assert path.startswith("/bucket/a%20b/")
        assert scope.endswith("/eu-north-1/s3/aws4_request")
        assert headers["x-amz-security-token"] == variables["AWS_SESSION_TOKEN"]
        assert headers["authorization"].endswith(f"Signature={signature}")
