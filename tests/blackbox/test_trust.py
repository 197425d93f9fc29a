"""Keys, signatures and bundles, and the commands for CI."""

import os
import time

import pytest
from harness import POSE_AS_POCL, kernel, servers
from harness.fleet import KEY_NOTE, Fleet, logged, patient

THREE = ["programs=3", "build=kernel.cl"]


@pytest.fixture
def fleet(box):
    return Fleet(box, patient(f"file://{box.root}/shared"))


@pytest.fixture
def offline(box):
    """Machines with keys and no remote."""
    return Fleet(box, "")


def shared_files(fleet):
    files = [
        path for path in fleet.box.root.glob("shared/*/*") if path.read_bytes()[16] != KEY_NOTE
    ]
    return sorted(files, key=lambda path: path.stat().st_mtime_ns)


def flip_a_bit(path, position):
    content = bytearray(path.read_bytes())
    content[position] ^= 1
    path.write_bytes(content)


def stranger(fleet):
    machine = fleet.machine()
    machine.clkiln("keygen", "own.key")
    machine.env["CLKILN_SIGNING_KEY"] = machine.work / "own.key"
    return machine


def test_keygen_makes_a_public_key_that_only_its_owner_can_change(box):
    box.clkiln("keygen", "fleet.key", umask=0)
    assert (box.work / "fleet.key.pub").stat().st_mode & 0o777 == 0o644


def test_keygen_makes_a_private_key_and_never_replaces_one(box):
    run = box.clkiln("keygen", "keys/my key", umask=0o022)
    secret, public = box.work / "keys/my key", box.work / "keys/my key.pub"
    assert [path.stat().st_mode & 0o777 for path in (secret, public)] == [0o600, 0o644]
    before = secret.read_text()
    assert before.split()[1] not in run.stdout + run.stderr + public.read_text()
    assert "exists" in box.clkiln("keygen", secret, status=1).stderr
    assert secret.read_text() == before


@pytest.mark.parametrize(
    "reason", ["unsigned-entry", "untrusted-signer", "altered-entry", "renamed-entry"]
)
def test_bad_entry_is_a_miss_with_its_reason_and_a_writer_replaces_it(fleet, reason):
    if reason == "unsigned-entry":
        fleet.machine(CLKILN_TRUST_REMOTE=1).probe()
    elif reason == "untrusted-signer":
        stranger(fleet).probe()
    else:
        fleet.writer().probe()
        [entry] = shared_files(fleet)
        if reason == "altered-entry":
            flip_a_bit(entry, -100)
        else:
            fleet.writer().probe("variant=1", "build=kernel.cl")
            [other] = set(shared_files(fleet)) - {entry}
            other.replace(entry)
    writer = fleet.writer()
    compiles, log = logged(writer)
    assert (compiles, writer.runs[-1].loads, reason in log) == (1, 0, True), log
    assert reason in writer.clkiln("explain", "--json").stdout
    assert fleet.reader().probe().compiles == 0


def test_trust_remote_takes_unsigned_entries_and_those_of_strangers(fleet):
    fleet.machine(CLKILN_TRUST_REMOTE=1).probe()
    stranger(fleet).probe(*THREE)
    fleet.machine(CLKILN_TRUST_REMOTE=1, CLKILN_MODE="recache").probe()
    assert fleet.machine(CLKILN_TRUST_REMOTE=1).probe(*THREE).compiles == 0


def test_remote_with_no_trust_setting_is_not_used_and_the_user_is_told(fleet):
    fleet.writer().probe()
    machine = fleet.machine()
    compiles, log = logged(machine, *THREE)
    assert (compiles, "remote-not-trusted" in log, len(shared_files(fleet))) == (3, True, 1)
    assert "trusted_keys" in machine.runs[-1].stderr


@pytest.mark.parametrize(
    ("variable", "value", "complaint"),
    [
        ("CLKILN_TRUSTED_KEYS", "nowhere.pub", "no such file"),
        ("CLKILN_TRUSTED_KEYS", "kernel.cl", "not a public key"),
        ("CLKILN_REMOTE", "redsi://:s3cr3t@127.0.0.1", "scheme"),
        ("CLKILN_REMOTE", "file:///shared?readonyl", "did you mean read-only"),
    ],
)
def test_bad_key_or_url_is_named_and_fails_no_build(fleet, variable, value, complaint):
    compiles, log = logged(fleet.reader(**{variable: value}))
    assert (compiles, complaint in log, "s3cr3t" in log) == (1, True, False), log


@pytest.mark.parametrize("variable", ["CLKILN_SIGNING_KEY", "CLKILN_TRUSTED_KEYS"])
def test_secret_key_given_in_place_of_its_path_is_never_shown_or_stored(fleet, variable):
    key = fleet.key.read_text().strip()
    secret = key.split()[1]
    machine = fleet.machine(**{variable: key})
    compiles, log = logged(machine)
    said = machine.clkiln("config", status=1)
    assert (compiles, "save it in a file" in log) == (1, True), log
    assert secret not in log + said.stdout + said.stderr
    stored = [path.read_bytes() for path in machine.cache.rglob("*") if path.is_file()]
    assert secret.encode() not in b"".join(stored)


def test_credentials_are_refused_on_the_command_line(box):
    for url in ("redis://:s3cr3t@127.0.0.1:1", "http://127.0.0.1:1?token=s3cr3t"):
        run = box.clkiln("run", "--remote", url, "--", "true", status=2)
        assert ("CLKILN_REMOTE" in run.stderr, "s3cr3t" in run.stderr) == (True, False)


def test_doctor_passes_a_good_remote_and_gives_each_fault_its_fix(fleet):
    def findings(machine, status):
        checks = machine.clkiln("doctor", "--json", status=status).json()["checks"]
        return [check for check in checks if check["topic"] in {"keys", "remote"}]

    assert "takes uploads" in findings(fleet.writer(), 0)[-1]["text"]
    down = f"redis://:s3cr3t@127.0.0.1:{servers.free_ports(1)[0]}"
    faults = findings(fleet.machine(CLKILN_REMOTE=f"{down} file:///nowhere ftp://host"), 1)
    fixes = ["trusted_keys", "correct the URL", "server runs", "mount it"]
    assert all(fix in fault["fix"] for fix, fault in zip(fixes, faults, strict=True)), faults
    assert "s3cr3t" not in str(faults)


def test_config_shows_remotes_without_their_credentials(box):
    urls = "redis://u:s3cr3t@host/1 https://host/?token=s3cr3t&read-only https://host?tokn=s3cr3t"
    shown = box.clkiln("config", env={"CLKILN_REMOTE": urls}).stdout
    assert "redis://***@host/1 https://host/?token=***&read-only https://host?tokn=***" in shown


def test_bundle_carries_pending_captures_to_a_machine_with_no_network(offline, box):
    bundle = box.work / "my kernels.bundle"
    writer = offline.writer(**POSE_AS_POCL, CLKILN_HELPER="/bin/true")
    cold = writer.probe(*THREE, flags=["--no-wait"])
    assert writer.clkiln("export", "--json", bundle).json()["entries"] == 3
    reader = offline.reader(**POSE_AS_POCL)
    before = set(reader.root.rglob("*"))
    imports = [reader.clkiln("import", "--json", bundle).json() for _ in range(2)]
    assert [(done["entries"], done["present"]) for done in imports] == [(3, 0), (0, 3)]
    written = [path for path in set(reader.root.rglob("*")) - before if path.is_file()]
    assert all(reader.cache in path.parents for path in written)
    warm = reader.probe(*THREE)
    assert (warm.compiles, warm.reports) == (0, cold.reports)


def test_export_can_be_limited_to_what_was_used_lately(offline):
    writer = offline.writer()
    writer.probe(*THREE)
    for entry in writer.cache.glob("v1/*/*.entry"):
        os.utime(entry, (time.time() - 7200,) * 2)
    writer.probe()
    for since, entries in [
        ("1h", 1),
        ("3 hours", 3),
        (f"@{time.time() - 3600}", 1),
        ("2001-01-01", 3),
    ]:
        assert writer.clkiln("export", "--json", "--since", since, "b").json()["entries"] == entries
    assert "not a time" in writer.clkiln("export", "--since", "then", "c", status=2).stderr
    assert sorted(path.name for path in writer.work.iterdir()) == ["b", "kernel.cl"]


@pytest.mark.quick
def test_import_keeps_the_good_entries_of_a_damaged_bundle_and_fails(offline, box):
    writer = offline.writer()
    writer.probe(*THREE)
    bundle = box.work / "bundle"
    writer.clkiln("export", bundle)
    whole = bundle.read_bytes()
    flip_a_bit(bundle, len(whole) // 2)
    for content, kept in [(bundle.read_bytes(), 2), (whole[:-100], 2), (b"", 0), (b"text" * 9, 0)]:
        bundle.write_bytes(content)
        reader = offline.reader()
        assert str(bundle) in reader.clkiln("import", bundle, status=1).stderr
        assert reader.stats()["entries"] == kept


def test_import_needs_a_trusted_signature_or_trust_remote(offline, box):
    for writer, complaint in [
        (stranger(offline), "trusted_keys"),
        (offline.machine(), "not signed"),
    ]:
        writer.probe()
        writer.clkiln("export", box.work / "bundle")
        for reader, why in [(offline.reader(), complaint), (offline.machine(), "trust_remote")]:
            assert why in reader.clkiln("import", box.work / "bundle", status=1).stderr
            assert reader.stats()["entries"] == 0
        reader.clkiln("import", "--trust-remote", box.work / "bundle")
        assert reader.probe().compiles == 0


@pytest.mark.quick
def test_host_passes_on_what_it_fetched_under_the_first_signature_only(fleet, box):
    fleet.writer().probe()
    fleet.machine(CLKILN_TRUST_REMOTE=1).probe("variant=1", "build=kernel.cl")
    middle = stranger(fleet)
    assert middle.probe(*THREE, env={"CLKILN_TRUST_REMOTE": 1}).compiles == 1
    done = middle.clkiln("export", "--json", box.work / "bundle").json()
    assert (done["entries"], done["left_out"]) == (2, 1)

    for key, variant in [(f"{fleet.key}.pub", 0), (middle.work / "own.key.pub", 2)]:
        reader = fleet.reader(CLKILN_REMOTE="", CLKILN_TRUSTED_KEYS=key)
        assert (
            reader.clkiln("import", "--json", box.work / "bundle", status=1).json()["entries"] == 1
        )
        assert reader.probe(f"variant={variant}", "build=kernel.cl").compiles == 0


@pytest.mark.parametrize(("trust_remote", "links_for_the_reader"), [(0, 0), (1, 1)])
def test_link_is_signed_only_if_its_fetched_inputs_were_checked(
    fleet, trust_remote, links_for_the_reader
):
    def link(machine, files):
        machine.write("a.cl", "kernel void a(global uint* x) { x[0] = 1; }")
        machine.write("b.cl", "kernel void b(global uint* x) { x[0] = 2; }")
        return logged(machine, f"link={files}")[1]

    link(fleet.machine(CLKILN_TRUST_REMOTE=1) if trust_remote else fleet.writer(), "a.cl")
    assert "hit in remote" in link(fleet.writer(CLKILN_TRUST_REMOTE=trust_remote), "a.cl,b.cl")
    [line] = [line for line in link(fleet.reader(), "a.cl,b.cl").splitlines() if "[a;b]" in line]
    assert line.count(": miss ") == links_for_the_reader, line


@pytest.mark.parametrize("way", ["remote", "bundle"])
def test_code_that_came_from_a_stranger_stays_untrusted_when_the_settings_change(fleet, box, way):
    def link(machine, files, **how):
        machine.write("a.cl", "kernel void a(global uint* x) { x[0] = 1; }")
        machine.write("b.cl", "kernel void b(global uint* x) { x[0] = 2; }")
        return machine.probe(f"link={files}", **how).compiles

    other, host = stranger(fleet), fleet.machine()
    link(other, "a.cl")
    lax = {"CLKILN_TRUST_REMOTE": 1}
    if way == "bundle":
        other.clkiln("export", box.work / "bundle")
        host.clkiln("import", box.work / "bundle", env=lax)
    assert link(host, "a.cl", env=lax) == 0

    host.env["CLKILN_SIGNING_KEY"] = fleet.key
    assert link(host, "a.cl,b.cl") == 2
    assert "1 item is left out" in host.clkiln("push").stderr
    assert link(fleet.reader(), "a.cl,b.cl") == 2  # Only the host's own object serves it.


def test_recordings_travel_only_when_asked_for_and_keep_their_signature(offline, box):
    def carried(source, reader, *flags, status=0):
        source.clkiln("export", *flags, box.work / "bundle")
        return reader.clkiln("import", "--json", box.work / "bundle", status=status).json()[
            "recordings"
        ]

    writer = offline.writer(CLKILN_RECORD=1)
    writer.probe()
    middle = stranger(offline)
    middle.env["CLKILN_TRUSTED_KEYS"] = f"{offline.key}.pub"
    assert carried(writer, middle) == 0
    assert carried(writer, middle, "--recordings") == 1
    assert carried(middle, offline.reader(), "--recordings") == 1
    trusts_middle = offline.reader(CLKILN_TRUSTED_KEYS=middle.work / "own.key.pub")
    assert carried(middle, trusts_middle, "--recordings", status=1) == 0


@pytest.mark.parametrize("mode", ["on", "read-only"])
def test_fail_on_miss_fails_a_run_that_compiled_and_keeps_the_commands_own_failure(box, mode):
    how = {"flags": ["--fail-on-miss"], "env": {"CLKILN_MODE": mode}}
    missed = box.probe(**how, status=1)
    assert missed.results
    assert "1 build missed" in missed.stderr
    box.probe()
    assert box.probe(**how).stderr == ""
    box.run("sh", "-c", "exit 7", **how, status=7)
    box.write("dated.cl", kernel(before="// __DATE__\nconstant char date[] = __DATE__;"))
    assert box.probe("build=dated.cl", **how).compiles == 1
    assert list((box.root / "tmp").iterdir()) == []


def test_fingerprint_follows_the_devices_and_drivers_but_not_the_machine(box):
    def fingerprint(machine, devices="A,B", **variables):
        return machine.clkiln("fingerprint", env={"FAKECL_DEVICES": devices, **variables}).stdout

    usual = fingerprint(box)
    assert len(usual) == 17
    assert fingerprint(box.another_machine(), "B,A,A") == usual
    others = [fingerprint(box, "A"), fingerprint(box, FAKECL_DRIVER_VERSION="99")]
    assert len({usual, *others}) == 3
    (box.root / "vendors/driver.icd").unlink()
    assert "no OpenCL device" in box.clkiln("fingerprint", status=1).stderr
