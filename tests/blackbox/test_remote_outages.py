"""Servers that restart, fail over, are slow, or say "not now"."""

import re
import time

import pytest
from harness import PROBE, servers, wait_until
from harness.fleet import Fleet, logged, patient, without_notes
from harness.servers import LOOPBACK, TOKEN
from harness.web import Answer, s3_error, web

MANY = ["programs=30", "build=kernel.cl"]


def pending(machine):
    return list(machine.cache.glob("v1/pending/*.upload"))


def run_through(fleet, outage, recovery):
    """An application builds before and during an outage, and runs on until the helper has sent all
    by itself. Then another machine must find it all."""
    writer = fleet.writer()
    before, after = writer.gate(), writer.gate()
    first = ["programs=10", "build=kernel.cl", f"gate={before}"]
    second = ["variant=10", "programs=20", "build=kernel.cl", f"gate={after}"]
    run = writer.start(PROBE, *first, *second, flags=["--no-wait"])
    before.wait()
    wait_until(lambda: not pending(writer), "the first uploads")
    outage()
    before.open()
    after.wait()
    assert pending(writer)
    recovery()
    wait_until(lambda: not pending(writer), "the other uploads")
    after.open()
    assert (run.finish().compiles, run.stderr) == (30, "")
    warm = fleet.reader().probe(*MANY)
    assert (warm.compiles, warm.results) == (0, run.results)
    return writer


@pytest.mark.parametrize("start", [servers.redis, servers.redis_with_tls], ids=["plain", "tls"])
def test_restart_in_mid_run_loses_no_upload(box, start):
    with start() as redis:

        def stop():
            redis.ask("SAVE")
            redis.kill()

        # It answers LOADING for a second, between the keys that it reads.
        slowly = ["--key-load-delay", 100_000, "--loading-process-events-interval-bytes", 1024]
        run_through(Fleet(box, patient(redis.url)), stop, lambda: redis.start(*slowly))


def test_primary_that_is_a_replica_for_a_while_loses_no_upload(box):
    with servers.redis() as redis, servers.redis() as replica:
        replica.ask("REPLICAOF", LOOPBACK, redis.port)
        servers.await_replica(replica)

        def hand_over(old, new):
            wait_until(lambda: old.ask("FAILOVER") == ["OK"], "a failover to begin")
            wait_until(lambda: new.ask("ROLE")[0] == "master", "the new primary")
            servers.await_replica(old)

        writer = run_through(
            Fleet(box, patient(f"{redis.url}?expiry=1d")),
            lambda: hand_over(redis, replica),
            lambda: hand_over(replica, redis),
        )
        assert "READONLY" in writer.clkiln("explain").stdout


@pytest.mark.parametrize("tls", [False, True], ids=["plain", "tls"])
def test_failover_in_a_cluster_loses_no_upload(box, tls):
    with servers.redis_cluster(tls, replica=True) as (first, second, _, replica):

        def lose_primary():
            wait_until(lambda: replica.ask("DBSIZE") == second.ask("DBSIZE"), "replication")
            second.kill()

        run_through(
            Fleet(box, patient(first.url)),
            lose_primary,
            lambda: replica.ask("CLUSTER", "FAILOVER", "TAKEOVER"),
        )


@pytest.fixture(scope="module")
def cluster():
    with servers.redis_cluster() as nodes:
        yield nodes


def test_cluster_is_reached_through_any_node_and_while_a_slot_moves(box, cluster):
    fleet = Fleet(box, patient(cluster[0].url))
    writer = fleet.writer()
    writer.probe(*MANY)
    for node in cluster:
        assert node.ask("DBSIZE") != ["0"]
        assert fleet.reader(CLKILN_REMOTE=patient(node.url)).probe(*MANY).compiles == 0

    _, source, target = cluster
    entries = tuple(path.stem for path in writer.entries())
    key = next(each for each in source.ask("KEYS", "*") if each.endswith(entries))
    [slot] = source.ask("CLUSTER", "KEYSLOT", key)
    target.ask("CLUSTER", "SETSLOT", slot, "IMPORTING", *source.ask("CLUSTER", "MYID"))
    source.ask("CLUSTER", "SETSLOT", slot, "MIGRATING", *target.ask("CLUSTER", "MYID"))
    source.ask("DEL", key)
    assert source.ask("GET", key)[0] == "ASK"
    assert fleet.writer().probe(*MANY).compiles == 1
    assert target.ask("CLUSTER", "GETKEYSINSLOT", slot, 9) == [key]
    assert fleet.reader().probe(*MANY).compiles == 0


def test_hosts_on_different_nodes_of_a_cluster_share_one_lease(box, cluster):
    fleet = Fleet(box, "", {"CLKILN_LEASE_TIMEOUT": "10min", "CLKILN_NAMESPACE": "lease"})
    holder, *others = (fleet.writer(CLKILN_REMOTE=patient(node.url)) for node in cluster)
    gate = holder.gate()
    runs = [holder.start(PROBE, "build=kernel.cl", env={"FAKECL_ON_COMPILE": f"gate:{gate}"})]
    gate.wait()
    runs += [host.start(PROBE, "build=kernel.cl") for host in others]
    wait_until(
        lambda: any(node.ask("CLIENT", "LIST").count("cmd=pttl") == 2 for node in cluster),
        "both to wait",
    )
    gate.open()
    assert [run.finish().compiles for run in runs] == [1, 0, 0]


def test_application_goes_on_with_other_nodes_when_the_one_in_its_url_is_lost(box):
    with servers.redis_cluster(replica=True) as (first, second, third, replica):
        fleet = Fleet(box, patient(second.url))
        fleet.writer().probe(*MANY)
        reader = fleet.reader()
        gate = reader.gate()
        run = reader.start(PROBE, "programs=20", "build=kernel.cl", f"gate={gate}", *MANY)
        gate.wait()
        wait_until(lambda: replica.ask("DBSIZE") == second.ask("DBSIZE"), "replication")
        [key] = second.ask("RANDOMKEY")
        second.kill()
        replica.ask("CLUSTER", "FAILOVER", "TAKEOVER")
        for node in (first, third):
            wait_until(lambda n=node: n.ask("GET", key)[-1].endswith(f":{replica.port}"), "news")
        gate.open()
        assert run.finish().compiles == 0


def test_flush_fails_while_redis_is_out_of_memory(box):
    with servers.redis() as redis:
        redis.ask("CONFIG", "SET", "maxmemory", 1)
        fleet = Fleet(box, patient(redis.url))
        writer = fleet.writer()
        writer.probe()
        assert "allkeys-lru" in writer.clkiln("flush", status=1).stderr
        redis.ask("CONFIG", "SET", "maxmemory", 0)
        assert writer.clkiln("flush").stderr == ""
        assert fleet.reader().probe().compiles == 0


@pytest.mark.parametrize(
    "error",
    [
        s3_error(400, "ExpiredToken"),
        s3_error(400, "RequestTimeout"),
        s3_error(307, "TemporaryRedirect"),
        s3_error(503, "SlowDown"),
    ],
    ids=lambda error: error.body[13:-15].decode(),
)
def test_run_sends_its_upload_again_after_an_error_that_passes(box, error):
    def fail_twice(request):
        return error if request.method == "PUT" and server.count("PUT") <= 2 else None

    with web(fail_twice) as server:
        fleet = Fleet(box, patient(server.url("s3")))
        fleet.writer().probe()
        assert fleet.reader().probe().compiles == 0


def unsent(fleet, server, *steps):
    """A writer whose uploads are pending, and whose helpers have gone."""
    intercept, server.intercept = server.intercept, lambda _: Answer(403)
    writer = fleet.writer()
    writer.probe(*steps)
    writer.wait_for_helpers()
    server.intercept = intercept
    server.requests.clear()
    return writer


def test_refused_upload_is_kept_and_not_repeated(box):
    with web(lambda _: s3_error(404, "NoSuchBucket")) as server:
        writer = unsent(Fleet(box, patient(server.url("s3"))), server)
        assert "create the bucket" in writer.clkiln("flush", status=1).stderr
        assert (server.count("PUT"), len(pending(writer))) == (1, 1)


@pytest.mark.quick
def test_upload_that_is_too_large_is_dropped_and_fails_the_flush(box):
    with web(lambda _: Answer(413)) as server:
        writer = unsent(Fleet(box, patient(server.url())), server)
        assert "413" in writer.clkiln("flush", status=1).stderr
        assert (server.count("PUT"), pending(writer)) == (1, [])


@pytest.mark.parametrize("cause", ["413", "URL is bad"])
def test_upload_that_the_run_could_never_send_fails_the_next_flush(box, cause):
    with web(lambda request: Answer(413) if request.method == "PUT" else None) as server:
        url = patient(server.url()) + ("" if cause == "413" else "&tokn=s3cr3t")
        writer = Fleet(box, url).writer()
        writer.probe()
        writer.wait_for_helpers()
        said = writer.clkiln("flush", status=1).stderr
        assert (cause in said, "s3cr3t" in said, pending(writer)) == (True, False, []), said


def test_entry_that_is_evicted_during_an_outage_fails_the_next_flush(box):
    with web() as server:
        writer = unsent(Fleet(box, patient(server.url())), server)
        writer.clkiln("prune", "--older-than=0")
        writer.probe("variant=1", "build=kernel.cl")
        writer.wait_for_helpers()
        assert "left the cache" in writer.clkiln("flush", status=1).stderr
        assert (len(without_notes(server.files)), pending(writer)) == (1, [])


def test_upload_waits_for_a_signing_key_that_is_away(box):
    with web() as server:
        fleet = Fleet(box, patient(server.url()))
        writer = unsent(fleet, server)
        away = fleet.key.rename(box.work / "away")
        assert "signing_key" in writer.clkiln("flush", status=1).stderr
        away.rename(fleet.key)
        writer.clkiln("flush")
        assert fleet.reader().probe().compiles == 0


@pytest.mark.parametrize("url", ["http://{}/kiln?token=", "http://{}/kiln?Token=&read-only=no"])
def test_empty_token_loses_no_upload(box, url):
    with web() as server:
        fleet = Fleet(box, patient(url.format(server.address)))
        fleet.writer().probe()
        assert fleet.reader().probe().compiles == 0


def test_node_that_a_cluster_redirects_to_needs_a_certificate_for_its_name(box):
    with servers.redis_cluster(tls=True) as (first, *others):
        fleet = Fleet(box, patient(first.url))
        fleet.writer().probe(*MANY)
        for node in others:
            node.ask("CONFIG", "SET", "cluster-announce-hostname", "localhost")
        first.ask("CONFIG", "SET", "cluster-preferred-endpoint-type", "hostname")
        wait_until(lambda: str(first.ask("CLUSTER", "NODES")).count("localhost") == 2, "the names")
        for node in others:
            node.ask("CONFIG", "RESETSTAT")
        compiles, log = logged(fleet.reader(), *MANY)
        assert (compiles > 0, "check the host's name" in log) == (True, True), log
        for node in others:
            assert "cmdstat_get" not in str(node.ask("INFO", "commandstats"))


def test_entry_that_the_server_always_fails_on_holds_up_no_other(box):
    def fail_on_the_first(request):
        return Answer(503) if request.path == server.requests[0].path else None

    with web(fail_on_the_first) as server:
        writer = unsent(Fleet(box, patient(server.url())), server, *MANY)
        writer.clkiln("flush", status=1)
        assert (len(without_notes(server.files)), len(pending(writer))) == (30, 1)  # With an order.


@pytest.mark.quick
@pytest.mark.parametrize("scheme", ["http:", ""])
def test_redirect_to_another_host_carries_no_credentials(box, scheme):
    with (
        web() as other,
        web(lambda r: Answer(302, location=f"{scheme}//{other.address}{r.path}")) as front,
    ):
        fleet = Fleet(box, patient(other.url()))
        fleet.writer().probe()
        keys = {"AWS_ACCESS_KEY_ID": "id", "AWS_SECRET_ACCESS_KEY": "x", "AWS_SESSION_TOKEN": TOKEN}
        for url in [
            f"{front.url()}?token={TOKEN}",
            front.url().replace("//", "//me:word@"),
            front.url("s3"),
        ]:
            assert fleet.reader(CLKILN_REMOTE=patient(url), **keys).probe().compiles == 0
            assert "authorization" in front.requests[-1].headers
            assert set(other.requests[-1].headers) == {"host", "user-agent", "accept"}


def test_redirect_to_a_file_is_not_followed(box):
    with web(lambda _: Answer(302, location=f"file://{box.work}/kernel.cl")) as server:
        assert "other than HTTP" in logged(Fleet(box, patient(server.url())).reader())[1]


def test_the_manual_s_url_for_bazel_remote_keeps_its_rule_for_names(box):
    """Its action cache takes 64 lower-case hex digits, and a body of a known length."""

    def check(request):
        good = re.fullmatch("/ac/[0-9a-f]{64}", request.path)
        return None if good and "transfer-encoding" not in request.headers else Answer(400)

    with web(check) as server:
        fleet = Fleet(box, patient(f"http://{server.address}/ac"))
        fleet.writer().probe()
        assert fleet.reader().probe().compiles == 0
        assert "takes uploads" in fleet.writer().clkiln("doctor").stdout


def slow_reads(request):
    """Far within a timeout of 3 s, and each reply loses 1.5 s beyond a prompt one."""
    time.sleep(1.8 if request.method == "GET" else 0)


def test_slow_server_that_saves_nothing_is_left_alone_by_all_processes_and_gets_its_uploads(box):
    with web(slow_reads) as server:
        writer = Fleet(box, f"{server.url()}?timeout=3s").writer()
        for variant in range(10):
            compiles, log = logged(writer, f"variant={variant}", "build=kernel.cl")
        assert (compiles, "more time than it saved" in log) == (1, True)
        assert server.count("GET") <= 3 * 3  # Each process asks for the order and a note too.
        assert len(without_notes(server.files)) == 10


def test_slow_server_that_saves_more_than_it_costs_is_used(box):
    with web() as server:
        fleet = Fleet(box, patient(server.url()))
        steps = ["programs=4", "build=kernel.cl"]
        runs = [
            fleet.writer(FAKECL_ON_COMPILE=2500).start(PROBE, f"variant={n}", "build=kernel.cl")
            for n in range(4)
        ]
        assert [run.finish().compiles for run in runs] == [1] * 4
        server.intercept = slow_reads
        assert fleet.reader(CLKILN_REMOTE=f"{server.url()}?timeout=3s").probe(*steps).compiles == 0
