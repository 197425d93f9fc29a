"""The contract that every kind of remote keeps, on the real servers."""

import contextlib
import json
import sys
import uuid
from pathlib import Path

import pytest
from harness import POSE_AS_NVIDIA, POSE_AS_POCL, PROBE, Missing, servers
from harness.fleet import Fleet, logged, patient
from harness.locations import PREFIXES
from harness.servers import ESCAPED_PASSWORD, LOOPBACK, TOKEN

pytestmark = pytest.mark.wide

KINDS = ["redis", "rediss", "cluster", "http", "s3", "file"]
AXPY = [sys.executable, Path(__file__).parent / "apps/clblast_axpy.py"]


@pytest.fixture(scope="module")
def server():
    """Starts each server when a test first asks for it."""
    running = {}
    with contextlib.ExitStack() as stack:

        def of(start):
            if start not in running:
                running[start] = stack.enter_context(start())
            return running[start]

        yield of


def fleet_on(kind, box, server):
    """Its namespace keeps it apart from the other tests on the same server."""
    variables = {"CLKILN_NAMESPACE": uuid.uuid5(uuid.NAMESPACE_URL, str(box.root)).hex}
    if kind == "redis":
        url = f"{server(servers.redis).url}/3"
    elif kind == "rediss":
        url = server(servers.redis_with_tls).url
    elif kind == "cluster":
        url = server(servers.redis_cluster)[0].url
    elif kind == "http":
        url = f"http://kiln:{ESCAPED_PASSWORD}@{LOOPBACK}:{server(servers.nginx).port}/basic"
    elif kind == "s3":
        url = "s3://kiln/a prefix+/"
        variables |= server(servers.seaweedfs).variables
    else:
        url = f"file://{box.root}/shared földer"
    return Fleet(box, patient(url), variables)


@pytest.fixture(params=KINDS)
def fleet(request, box, server):
    return fleet_on(request.param, box, server)


def test_second_machine_compiles_nothing_and_keeps_what_it_fetched(fleet):
    large = {"FAKECL_PADDING": 3 << 20}
    cold = fleet.writer().probe(env=large)
    reader = fleet.reader()
    warm = reader.probe(env=large)
    assert (cold.compiles, warm.compiles, warm.reports) == (1, 0, cold.reports)
    assert reader.stats()["errors"] == 0
    assert reader.probe(env={"CLKILN_REMOTE": None}).compiles == 0


def test_missing_entry_is_a_miss_and_no_error(fleet):
    reader = fleet.reader()
    assert reader.probe().compiles == 1
    assert reader.stats()["errors"] == 0


def test_nothing_is_uploaded_without_a_key_or_to_a_read_only_remote(fleet):
    fleet.reader().probe()
    read_only = f"{fleet.url}&read-only"
    fleet.writer(CLKILN_REMOTE=read_only).probe()
    fleet.writer(CLKILN_MODE="read-only").probe()
    assert fleet.writer(CLKILN_TRUST_REMOTE=1).probe().compiles == 1
    assert fleet.writer(CLKILN_REMOTE=read_only).probe().compiles == 0


def test_entry_that_the_helper_captured_is_uploaded(fleet):
    assert fleet.writer().probe(env=POSE_AS_POCL).exports == 0
    assert fleet.reader().probe(env=POSE_AS_POCL).compiles == 0


def test_machine_code_is_uploaded_too(box, server):
    fleet = fleet_on("redis", box, server)
    fleet.writer(**POSE_AS_NVIDIA).probe()
    reader = fleet.reader(**POSE_AS_NVIDIA)
    assert reader.probe(flags=["--no-wait"]).compiles == 0
    assert not any(reader.driver_cache.iterdir()), "the driver had to assemble"


def test_recache_replaces_the_remote_entry(fleet):
    fleet.writer().probe(env={"FAKECL_LOG": "old"})
    fleet.writer(CLKILN_MODE="recache").probe(env={"FAKECL_LOG": "new"})
    warm = fleet.reader().probe()
    assert warm.compiles == 0
    assert "new" in warm.reports[0]["log"]


def test_cache_that_was_filled_before_can_be_pushed(fleet):
    steps = ["programs=3", "build=kernel.cl"]
    writer = fleet.writer()
    writer.probe(*steps, env={"CLKILN_REMOTE": None})
    pushes = [writer.clkiln("push", "--json").json()["remotes"][0] for _ in range(2)]
    assert [(push["uploaded"], push["present"]) for push in pushes] == [(3, 0), (0, 3)]
    assert fleet.reader().probe(*steps).compiles == 0


@pytest.mark.parametrize("kind", KINDS[:-1])
def test_wrong_credentials_are_a_miss_and_appear_nowhere(box, server, kind):
    fleet = fleet_on(kind, box, server)
    fleet.writer().probe()
    writer = fleet.writer(
        CLKILN_REMOTE=fleet.url.replace(ESCAPED_PASSWORD, "s3cr3t-wrong"),
        AWS_SECRET_ACCESS_KEY="s3cr3t-wrong",
    )
    compiles, log = logged(writer)
    assert compiles == 1
    assert "remote-unavailable" in log
    said = [writer.clkiln(command, status=1) for command in ("flush", "push")]
    assert list(writer.cache.glob("v1/pending/*.upload"))
    assert "s3cr3t" not in "".join(run.stdout + run.stderr for run in said)
    files = [path for path in writer.root.rglob("*") if path.is_file()]
    assert not [path for path in files if b"s3cr3t" in path.read_bytes()]


@pytest.mark.drivers("pocl", "intel")
def test_second_machine_runs_clblast_with_no_compile_on_each_kind(box, server):
    fleets = [fleet_on(kind, box, server) for kind in KINDS]
    writer = fleets[KINDS.index("s3")].writer(CLKILN_REMOTE=" ".join(f.url for f in fleets))
    cold = writer.run(*AXPY)
    assert (cold.compiles, cold.stdout) == (1, f"{3 * sum(range(1000))}\n")
    for fleet in fleets:
        warm = fleet.reader().run(*AXPY)
        assert (warm.compiles, warm.helper_compiles, warm.stdout) == (0, 0, cold.stdout), fleet.url


def test_remotes_are_tried_in_order_past_one_that_is_down_or_rejected(box):
    first, second, forged = (f"file://{box.root}/{name}" for name in ("1", "2", "forged"))
    down = f"redis://{LOOPBACK}:{servers.free_ports(1)[0]}"
    fleet = Fleet(box, f"{down}, {patient(forged)}\r\n{patient(first)} {patient(second)}")
    for url in (first, second):
        fleet.writer(CLKILN_REMOTE=patient(url)).probe(env={"FAKECL_LOG": url})
    fleet.machine(CLKILN_REMOTE=patient(forged), CLKILN_TRUST_REMOTE=1).probe()
    warm = fleet.reader().probe()
    assert warm.compiles == 0
    assert first in warm.reports[0]["log"]


def test_remote_serves_a_machine_with_no_cache_folder(box):
    fleet = Fleet(box, patient(f"file://{box.root}/shared"))
    fleet.writer().probe()
    assert fleet.reader(HOME=None).probe().compiles == 0


def test_shared_folder_follows_the_umask(box):
    fleet = Fleet(box, patient(f"file://{box.root}/shared"))
    fleet.writer().probe(umask=0o002)
    modes = {(path.is_dir(), path.stat().st_mode & 0o777) for path in box.root.glob("shared/**/*")}
    assert modes == {(True, 0o775), (False, 0o664)}


def test_redis_takes_a_socket_a_user_a_database_and_an_expiry_that_hits_renew(box):
    with servers.redis() as redis:
        allowed = ["+get", "+set", "+pexpire", "+pttl", "+select", "~clkiln:*"]
        redis.ask("ACL", "SETUSER", "kiln", "on", ">word", *allowed)
        fleet = Fleet(box, patient(f"redis+unix://kiln:word@{redis.socket}?db=5&expiry=2h"))
        fleet.writer().probe()
        keys = redis.ask("-n", 5, "KEYS", "*")
        assert all(7000 < int(redis.ask("-n", 5, "TTL", key)[0]) <= 7200 for key in keys)
        [entry] = box.root.glob("machine-*/home/.cache/clkiln/v1/??/*.entry")
        [key] = [each for each in keys if entry.stem in each]
        redis.ask("-n", 5, "EXPIRE", key, 600)
        assert fleet.reader().probe().compiles == 0
        assert int(redis.ask("-n", 5, "TTL", key)[0]) > 7000


def test_https_takes_a_bearer_token_and_checks_the_certificate(box, server):
    nginx = server(servers.nginx)
    url = patient(f"https://{LOOPBACK}:{nginx.tls_port}/bearer?token={TOKEN}")
    fleet = Fleet(box, f"{url}&ca={nginx.certificate}")
    fleet.writer().probe()
    assert fleet.reader().probe().compiles == 0
    assert fleet.reader(CLKILN_REMOTE=url, SSL_CERT_FILE=nginx.certificate).probe().compiles == 0
    for bad_url, complaint in [
        (url, "certificate"),
        (fleet.url.replace(LOOPBACK, "localhost"), "certificate"),
        (fleet.url.replace(TOKEN, "s3cr3t-wrong"), "401"),
    ]:
        compiles, log = logged(fleet.reader(CLKILN_REMOTE=bad_url))
        assert (compiles, complaint in log, "s3cr3t" in log) == (1, True, False), log


def test_redis_with_tls_checks_the_server_s_certificate_and_shows_its_own(box, server):
    fleet = fleet_on("rediss", box, server)
    fleet.writer().probe()
    ca, cert, key, _ = fleet.url.partition("?")[2].split("&")
    for bad_url, advice in [
        (fleet.url.replace(ca, ""), "?ca=/PATH"),
        (fleet.url.replace(LOOPBACK, "localhost"), "check the host's name"),
        (fleet.url.replace(cert, "").replace(key, ""), "?cert=/PATH"),
        (fleet.url.replace(key, "key=/nowhere"), "PEM files"),
    ]:
        reader = fleet.reader(CLKILN_REMOTE=bad_url)
        assert reader.probe().compiles == 1
        assert advice in reader.clkiln("doctor", status=1).stdout


def test_https_shows_a_client_s_certificate(box, server):
    nginx = server(servers.nginx)
    url = patient(f"https://{LOOPBACK}:{nginx.tls_port}/certified")
    fleet = Fleet(box, f"{url}&{nginx.tls_options}")
    fleet.writer().probe()
    assert fleet.reader().probe().compiles == 0
    assert "403" in logged(fleet.reader(CLKILN_REMOTE=f"{url}&ca={nginx.certificate}"))[1]


def test_http_follows_a_redirect_with_its_credentials_but_not_out_of_https(box, server):
    nginx = server(servers.nginx)

    def url(path):
        host = f"kiln:{ESCAPED_PASSWORD}@{LOOPBACK}:{nginx.tls_port}"
        return patient(f"https://{host}{path}?ca={nginx.certificate}")

    fleet = Fleet(box, url("/basic/redirected"))
    fleet.writer().probe()
    assert fleet.reader(CLKILN_REMOTE=url("/moved/moved/basic/redirected")).probe().compiles == 0
    for path, complaint in [("/downgraded", "to plain HTTP"), ("/moved" * 6, "five times")]:
        compiles, log = logged(fleet.reader(CLKILN_REMOTE=url(f"{path}/basic/redirected")))
        assert (compiles, complaint in log) == (1, True), log


def test_s3_and_redis_take_the_credentials_that_a_command_prints(box, server):
    keys = {"Version": 1, "AccessKeyId": "kiln", "SecretAccessKey": servers.PASSWORD}
    endpoint = server(servers.seaweedfs).variables["AWS_ENDPOINT_URL"]
    redis = server(servers.redis)
    redis.ask("ACL", "SETUSER", "printed", "on", ">word", "+@all", "~*")
    for url, printed in [
        (f"s3://kiln/printed?endpoint={endpoint}", json.dumps(keys)),
        (f"redis://printed@{LOOPBACK}:{redis.port}/4", "word"),
    ]:
        url = f"{patient(url)}&credential_process=cat {box.write('printed', printed)}"
        fleet = Fleet(box, url, {"AWS_ACCESS_KEY_ID": "of another account"})
        assert (fleet.writer().probe().compiles, fleet.reader().probe().compiles) == (1, 0)


def test_missing_webdav_folders_are_made(box, server):
    fleet = Fleet(box, patient(f"http://{LOOPBACK}:{server(servers.nginx).port}/strict/a/b"))
    writer = fleet.writer()
    writer.probe()
    assert (fleet.reader().probe().compiles, writer.stats()["errors"]) == (0, 0)


@pytest.mark.parametrize("kind", ["s3", "rediss", "http"])
def test_the_libcurl_of_older_systems_serves(box, server, kind):
    libraries = PREFIXES / "old-curl/lib"
    if not libraries.exists():
        raise Missing("libcurl 7.76")
    fleet = fleet_on(kind, box, server)
    fleet.writer(LD_LIBRARY_PATH=libraries).probe()
    reader = fleet.reader(LD_LIBRARY_PATH=libraries)
    gate = reader.gate()
    run = reader.start(PROBE, "build=kernel.cl", f"gate={gate}")
    gate.wait()
    [helper] = reader.helpers()
    assert f"{libraries.resolve()}/libcurl" in Path(f"/proc/{helper}/maps").read_text()
    gate.open()
    assert run.finish().compiles == 0
