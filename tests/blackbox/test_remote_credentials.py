"""Credentials that a command prints, and that expire."""

import json
from pathlib import Path

import pytest
from harness import PROBE, wait_until
from harness.fleet import Fleet, logged, patient, without_notes
from harness.web import Answer, s3_error, web


class Issuer:
    """A command that prints the current secret, and notes who started it."""

    def __init__(self, box, scheme):
        self.scheme = scheme
        self.printed = box.work / "printed"
        self.calls = box.write("calls", "")
        script = '#!/bin/sh\nreadlink /proc/$PPID/exe >>"$1"\ncat "$2"\ncat "$2" >&2\n'
        command = box.write("my tools/issue", script)
        command.chmod(0o755)
        self.option = f'credential_process="{command}" {self.calls} {self.printed}'
        self.secret = "s3cr3t-"
        self.rotate()

    def rotate(self, **more):
        self.secret += "x"
        keys = dict.fromkeys(["AccessKeyId", "SecretAccessKey", "SessionToken"], self.secret)
        text = json.dumps({"Version": 1, **keys, **more}) if self.scheme == "s3" else self.secret
        self.printed.write_text(f"\ufeff{text}\r\n")

    def check(self, request):
        if self.scheme == "s3":
            good = request.headers["x-amz-security-token"] == self.secret
            return None if good else s3_error(400, "ExpiredToken")
        return None if request.headers["authorization"] == f"Bearer {self.secret}" else Answer(401)

    def callers(self):
        return self.calls.read_text().splitlines()


def assert_shown_nowhere(machine):
    processes = [Path(f"/proc/{pid}") for pid in machine.processes()]
    assert len(processes) >= 2
    files = [path for path in machine.root.rglob("*") if path.is_file()]
    for path in files + [each / name for each in processes for name in ("cmdline", "environ")]:
        try:
            assert b"s3cr3t" not in path.read_bytes(), path
        except (FileNotFoundError, ProcessLookupError):
            continue


@pytest.mark.parametrize("scheme", ["http", "s3"])
def test_credentials_that_expire_in_mid_run_are_renewed_and_shown_nowhere(box, scheme):
    issuer = Issuer(box, scheme)
    with web(issuer.check) as server:
        fleet = Fleet(box, f"{patient(server.url(scheme))}&{issuer.option}")
        fleet.writer().probe("programs=6", "build=kernel.cl")
        issuer.calls.write_text("")
        host = fleet.writer()
        before, after = host.gate(), host.gate()
        steps = ["programs=3", "build=kernel.cl", f"gate={before}", "programs=7", "build=kernel.cl"]
        run = host.start(PROBE, *steps, f"gate={after}", env={"CLKILN_LOG": host.work / "log"})
        before.wait()
        assert len(issuer.callers()) == 1

        def hold_upload(request):
            if request.method == "PUT" and not released:
                return Answer(503)
            return issuer.check(request)

        released = []
        server.intercept = hold_upload
        issuer.rotate()
        before.open()
        after.wait()
        wait_until(lambda: server.count("PUT") > 13, "the upload to be tried")
        assert list(host.cache.glob("v1/pending/*.upload"))
        assert_shown_nowhere(host)
        issuer.rotate()
        released.append(True)
        wait_until(
            lambda: len(without_notes(dict(server.files))) == 8, "the upload"
        )  # With the order.
        after.open()
        assert (run.finish().compiles, run.stderr) == (1, "")
    assert {Path(caller).name for caller in issuer.callers()} == {"clkiln"}


def test_credentials_are_renewed_before_their_expiration_but_not_at_each_request(box):
    """To a host whose clock is ahead, all credentials seem to have expired."""
    issuer = Issuer(box, "s3")
    issuer.rotate(Expiration="2001-02-03T04:05:06+00:00")
    with web() as server:
        reader = Fleet(box, f"{patient(server.url('s3'))}&{issuer.option}").reader()
        steps = ["programs=5", "build=kernel.cl", "pause=10100000", "programs=6", "build=kernel.cl"]
        reader.probe(*steps)
        assert (server.count("GET"), len(issuer.callers())) == (13, 2)  # With notes and the order.


def test_server_that_accepts_no_credentials_does_not_run_the_command_for_each_build(box):
    issuer = Issuer(box, "http")
    with web(lambda _: Answer(403)) as server:
        reader = Fleet(box, f"{patient(server.url())}&{issuer.option}").reader()
        assert reader.probe("programs=10", "build=kernel.cl").compiles == 10
    assert len(issuer.callers()) == 2


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("no-such-s3cr3t", "cannot be started"),
        ("sh -c 'echo s3cr3t; exit 3'", "ended with status 3"),
        ("true", "empty"),
        (r"printf s3cr3t\r\nHost:x", "not one line"),
        ("yes s3cr3t", "more than 64 KiB"),
        ("sleep 600", "did not end in time"),
    ],
)
def test_command_that_fails_costs_a_miss_and_is_not_quoted(box, command, complaint):
    timeout = "50ms" if "sleep" in command else "30s"
    with web() as server:
        url = f"{server.url()}?timeout={timeout}&credential_process={command}"
        reader = Fleet(box, url).reader()
        compiles, log = logged(reader)
        assert (compiles, complaint in log, "s3cr3t" in log) == (1, True, False), log
        assert server.requests == []
    wait_until(lambda: not reader.processes(), "the command and the helper to end")


def test_command_that_a_url_cuts_in_two_is_not_quoted(box):
    with web() as server:
        url = f"{patient(server.url())}&credential_process=echo {server.url()} --secret s3cr3t"
        writer = Fleet(box, url).writer()
        said = logged(writer)[1] + writer.clkiln("config").stdout
        said += writer.clkiln("doctor", status=1).stdout
        assert ("%20" in said, "s3cr3t" in said) == (True, False), said


def test_no_shell_reads_the_command(box):
    with web() as server:
        url = f"{patient(server.url())}&credential_process=echo $HOME;`id` *"
        Fleet(box, url).reader().probe()
        assert server.requests[0].headers["authorization"] == "Bearer $HOME;`id` *"
