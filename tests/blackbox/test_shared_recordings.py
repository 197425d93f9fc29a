"""Recordings on remotes, and what a recording keeps besides its recipe."""

import itertools
import os
import time

import pytest
from harness import PROBE, kernel, wait_until
from harness.fleet import INDEX, RECORDING, Fleet, parcels, patient, remove_entries
from test_launch_code import launches, shapes
from test_recordings import RECORD, recordings, script, with_recordings_only
from test_remotes import AXPY, KINDS, fleet_on, server  # noqa: F401
from test_warm import UPGRADED, tally

SHARE = {**RECORD, "CLKILN_SHARE_RECORDINGS": "1"}
FIVE = ("programs=5", "build=kernel.cl")


@pytest.fixture
def remote(box):
    return box.root / "remote"


@pytest.fixture
def fleet(box, remote):
    return Fleet(box, patient(f"file://{remote}"))


def warm(machine, *flags, **how):
    return machine.clkiln("warm", "--json", *flags, **how)


@pytest.mark.wide
@pytest.mark.parametrize("kind", KINDS)
def test_host_with_only_the_remote_and_the_keys_warms_the_fleet(box, kind, server):  # noqa: F811
    fleet = fleet_on(kind, box, server)
    fleet.writer(**SHARE).probe(*FIVE)
    assert warm(fleet.writer(**UPGRADED)).helper_compiles == 5
    assert fleet.reader(**UPGRADED).probe(*FIVE).compiles == 0


@pytest.mark.quick
def test_only_what_a_sharing_run_has_used_leaves_the_host(fleet, remote):
    host = fleet.writer(**RECORD)
    host.write("secret.cl", kernel(7))
    host.probe("build=secret.cl", "build=kernel.cl")
    host.clkiln("push")
    assert parcels(remote, RECORDING) + parcels(remote, INDEX) == []
    host.probe(env=SHARE)
    assert len(parcels(remote, RECORDING)) == 2  # One for the index, and one for orders.
    [pushed] = host.clkiln("push", "--json", "--share-recordings").json()["remotes"]
    assert (pushed["recordings"], tally(warm(fleet.reader()))) == (1, {"cached": 2})


@pytest.mark.quick
def test_recordings_are_under_the_trust_of_entries(box, fleet, remote):
    box.clkiln("keygen", "stranger.key")
    for number, settings in enumerate(
        [
            {"CLKILN_SIGNING_KEY": fleet.key},
            {"CLKILN_SIGNING_KEY": box.work / "stranger.key"},
            {"CLKILN_TRUST_REMOTE": "1"},
            {"CLKILN_TRUSTED_KEYS": f"{fleet.key}.pub"},
        ]
    ):
        fleet.machine(**SHARE, **settings).probe(f"options=-DVARIANT={number}", "build=kernel.cl")
    assert tally(warm(fleet.reader(**UPGRADED))) == {"compiled": 1}
    assert tally(warm(fleet.machine(**UPGRADED, CLKILN_TRUST_REMOTE=1))) == {"compiled": 3}
    assert "nothing says whose entries to trust" in warm(fleet.machine()).stderr

    first, *others = (each.read_bytes() for each in parcels(remote, RECORDING))
    for path, content in zip(parcels(remote, RECORDING), [*others, first], strict=True):
        path.write_bytes(content)
    swapped = warm(fleet.reader())
    assert (tally(swapped), "made for the key" in swapped.stderr) == ({"skipped": 1}, True)


def test_stranger_who_records_the_same_program_takes_nothing_from_the_fleet(box, fleet):
    box.clkiln("keygen", "stranger.key")
    fleet.writer(**SHARE).probe()
    fleet.machine(**SHARE, CLKILN_SIGNING_KEY=box.work / "stranger.key").probe()
    assert tally(warm(fleet.reader(**UPGRADED))) == {"compiled": 1}


def test_pushing_what_was_fetched_does_not_make_it_look_used(fleet):
    host = fleet.writer(**RECORD)
    host.probe()
    for use in host.cache.rglob("*.use"):
        os.utime(use, (0, time.time() - 40 * 86400))
    host.clkiln("push", "--share-recordings")
    warming = fleet.writer()
    warm(warming)
    warming.clkiln("push", "--share-recordings")
    assert tally(warm(fleet.reader(), "--since", "30d")) == {}


@pytest.mark.drivers("pocl")
def test_launch_shapes_of_several_hosts_are_all_warmed(fleet, remote):
    first = fleet.writer(**SHARE)
    first.probe(*launches(8))
    for path in remote.glob("??/*"):  # So that the next host learns no shape from an entry.
        if path not in parcels(remote, RECORDING) + parcels(remote, INDEX):
            path.unlink()
    fleet.writer(**SHARE).probe(*launches(4))
    for warming in [first, fleet.reader()]:
        warm(warming, f"--remote={fleet.url}&read-only")
        warming.env["CLKILN_REMOTE"] = None
        assert shapes(warming) == [4, 8]


@pytest.mark.drivers("pocl")
@pytest.mark.parametrize("hosts", [1, 2])
def test_program_that_runs_with_other_variables_is_warmed_for_each(fleet, hosts):
    runs = [setting("POCL_WORK_GROUP_METHOD", value) for value in ["loops", "loopvec"]]
    writers = [fleet.writer(**SHARE) for _ in range(hosts)]
    for number, command in enumerate(runs * 2):
        writers[number % hosts].run(*command)
    remove_entries(fleet.box.root / "remote")
    other = fleet.reader()
    assert tally(warm(other)) == {"compiled": 2}
    assert [other.run(*command).compiles for command in runs] == [0, 0]
    assert writers[0].clkiln("verify", "--json").json()["damaged"] == []


def test_writers_at_the_same_moment_lose_nothing(fleet):
    steps = [(f"options=-DWRITER={n}", "programs=2", "build=kernel.cl") for n in range(12)]
    runs = [fleet.writer(**SHARE).start(PROBE, *each) for each in steps]
    for run in runs:
        run.finish()
    assert tally(warm(fleet.reader())) == {"cached": 24}


@pytest.mark.quick
def test_what_a_server_has_dropped_comes_back(fleet, remote):
    host = fleet.writer(**SHARE)
    host.probe(*FIVE)
    for index in parcels(remote, INDEX):
        index.write_bytes(index.read_bytes()[:-1])
    assert "an index is not used" in warm(fleet.reader()).stderr
    host.probe()
    for path in parcels(remote, RECORDING):
        path.unlink()
    assert "listed, but has gone" in warm(fleet.reader()).stderr
    host.clkiln("push")
    assert list(tally(warm(fleet.reader()))) == ["cached"]


@pytest.mark.quick
def test_new_machine_uploads_no_recording_that_is_there(fleet, remote):
    fleet.writer(**SHARE).probe(*FIVE)
    before = {path: path.stat().st_ino for path in remote.rglob("??/*") if path.is_file()}
    fleet.writer(**SHARE).probe(*FIVE)
    for path in parcels(remote, RECORDING) + parcels(remote, INDEX):
        assert path.stat().st_ino == before[path]


@pytest.mark.quick
def test_remote_that_cannot_be_read_fails_the_command_after_the_rest_is_warmed(box):
    box.probe(env=RECORD)
    down = {"CLKILN_REMOTE": f"redis+unix://{box.root}/none?read-only", "CLKILN_TRUST_REMOTE": 1}
    run = warm(box, env=down | UPGRADED, status=1)
    assert (tally(run), "recordings were not fetched" in run.stderr) == ({"compiled": 1}, True)


@pytest.mark.quick
def test_since_goes_by_the_runs_that_recorded_and_not_by_warming(fleet):
    host = fleet.writer(**RECORD)
    host.probe(*FIVE)
    for use in host.cache.rglob("*.use"):
        os.utime(use, (0, time.time() - 40 * 86400))
    host.probe("options=-DNEW", "build=kernel.cl")
    host.clkiln("push", "--share-recordings")
    assert tally(warm(host)) == {"cached": 6}
    for machine in [host, fleet.reader()]:
        assert tally(warm(machine, "--since", "30d")) == {"cached": 1}
        assert tally(warm(machine, "--since", "50d")) == {"cached": 6}


def test_host_compiles_ahead_of_an_application_that_misses(fleet, remote):
    host = fleet.reader()
    gates = [host.gate(), host.gate()]
    steps = [f"options=-DVARIANT={number} build=kernel.cl".split() for number in range(8)]
    fleet.writer(**SHARE).probe(*itertools.chain(*steps))
    remove_entries(remote)
    steps[1].insert(0, f"gate={gates[0]}")
    steps[2].insert(0, f"gate={gates[1]}")
    run = host.start(PROBE, *itertools.chain(*steps))
    for gate, is_ready in [
        (gates[0], lambda: list(host.cache.rglob("*.order"))),
        (gates[1], lambda: len(host.entries()) == 8),
    ]:
        gate.wait()
        wait_until(is_ready, "the work ahead")
        gate.open()
    assert run.finish().compiles <= 2


@pytest.mark.drivers("pocl")
@pytest.mark.parametrize("end", [[], ["_exit"]])
def test_launch_shapes_are_recorded_and_warmed(box, end):
    box.probe(*launches(8))
    box.probe(*launches(4), *end, env=RECORD)
    other = with_recordings_only(box)
    assert tally(warm(other)) == {"compiled": 1}
    assert (shapes(other), tally(warm(other))) == ([4, 8], {"cached": 1})


@pytest.mark.wide
@pytest.mark.drivers("pocl")
def test_after_an_upgrade_of_pocl_a_second_host_compiles_no_program_and_no_launch(fleet):
    fleet.writer(**SHARE).run(*AXPY)
    warming, second = fleet.writer(), fleet.reader()
    for machine in [warming, second]:
        machine.use_driver("pocl7")
    assert list(tally(warm(warming))) == ["compiled"]
    run = second.run(*AXPY, env={"POCL_DEBUG": "llvm"})
    plain = fleet.box.another_machine("pocl7").run(*AXPY, cached=False, env={"POCL_DEBUG": "llvm"})
    marks = [each.stderr.count("Generating an object file") for each in [plain, run]]
    assert (run.compiles, run.stdout, marks[0] > 0, marks[1]) == (0, plain.stdout, True, 0)


def setting(name, value):
    """An application that sets a variable for itself before it loads OpenCL."""
    *python, code = script(
        "program = session.program(b'kernel void k() {}')\n"
        "cl.call('clBuildProgram', program, 0, None, None, None, None)"
    )
    return *python, f"import os; os.environ[{name!r}] = {value!r}\n{code}"


@pytest.mark.drivers("pocl", "intel")
def test_variable_that_the_application_sets_for_itself_is_replayed(box):
    variable = {
        "pocl": ("POCL_WORK_GROUP_METHOD", "loops"),
        "intel": ("CL_CONFIG_CPU_FORCE_MAX_MEM_ALLOC_SIZE", "17179869183GB"),
    }[box.driver]
    box.run(*setting(*variable), env=RECORD)
    box.probe(env=RECORD)
    other = with_recordings_only(box)
    assert [tally(warm(other)) for _ in "12"] == [{"compiled": 2}, {"cached": 2}]
    assert [other.run(*setting(*variable)).compiles, other.probe().compiles] == [0, 0]


@pytest.mark.drivers("pocl")
def test_variable_that_could_name_a_file_is_neither_kept_nor_replayed(box):
    name, value = "POCL_EXTRA_BUILD_FLAGS", "-DHUSH"
    box.run(*setting(name, value), env=RECORD)
    assert value.encode() not in recordings(box)[0].read_bytes()
    other = with_recordings_only(box)
    skipped = warm(other)
    assert (tally(skipped), f"sets {name} for itself" in skipped.stderr) == ({"skipped": 1}, True)
    assert tally(warm(other, env={name: value})) == {"compiled": 1}
    assert other.run(*setting(name, value)).compiles == 0
