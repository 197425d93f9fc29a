"""Work that is put off is done later, and `flush` fails for what had to be given up."""

import contextlib
import errno
import os
import random
import resource
import shutil
import signal
import time

import pytest
from harness import CLKILN, POSE_AS_NVIDIA, POSE_AS_POCL, PROBE, kernel, require_program, wait_until
from harness.faults import application, as_another_user, fault, in_namespaces
from harness.fleet import Fleet, patient
from harness.web import Answer, web

IDLE_HELPER = {"CLKILN_HELPER": shutil.which("true")}


@pytest.mark.parametrize("same_key", [True, False], ids=["same-key", "other-key"])
@pytest.mark.quick
def test_upload_to_one_remote_does_not_replace_that_to_another(box, same_key):
    with web(lambda _: Answer(403)) as first, web() as second:
        fleet = Fleet(box, patient(first.url()), POSE_AS_NVIDIA)
        writer = fleet.writer()
        writer.probe(env={"CLKILN_MACHINE_CODE": "off"})
        writer.wait_for_helpers()
        box.clkiln("keygen", "other.key")
        other = {"CLKILN_SIGNING_KEY": fleet.key if same_key else box.work / "other.key"}
        writer.probe(env={"CLKILN_REMOTE": patient(second.url()), **other})
        assert second.files
        writer.wait_for_helpers()
        first.intercept = lambda _: None
        writer.clkiln("flush")
        assert fleet.reader().probe().compiles == 0


def test_no_error_in_reading_loses_a_task_unnoticed(box):
    box.env.update(POSE_AS_POCL)
    statuses = set()
    for at in range(1, 12):
        application(box, f"variant={at}", "build=kernel.cl", env=IDLE_HELPER)
        faulty = fault(box, errno.EIO, at, lasts=False, call="pread", module=CLKILN)
        statuses.add(status := box.clkiln("flush", env=faulty, status=None).status)
        box.wait_for_helpers()
        if status != 0:
            box.clkiln("flush")
        assert len(box.entries()) == at
    assert statuses == {0, 1}


def test_work_that_is_given_up_in_the_background_fails_one_flush_and_doctor(box):
    box.env.update(POSE_AS_POCL)
    application(box, env={"FAKECL_ON_EXPORT": "crash"})
    box.wait_for_helpers()
    assert "given up" in box.clkiln("doctor", status=1).stdout
    assert "crashed" in box.clkiln("flush", status=1).stderr
    box.clkiln("flush")


def test_upload_that_is_a_week_old_fails_the_flush(box):
    writer = Fleet(box, f"file://{box.root}/shared").writer()
    writer.env["ASAN_OPTIONS"] = f"{box.env.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0"
    application(writer, env=IDLE_HELPER, under=[require_program("faketime"), "-f", "-8d"])
    assert "for a week; run clkiln push" in writer.clkiln("flush", status=1).stderr


def test_crash_on_a_volume_that_is_nearly_full_does_not_count_against_the_program(box):
    box.env.update(POSE_AS_POCL, CLKILN_DIR=box.work / "cache")
    (box.work / "cache").mkdir()
    script = """
        mount -t tmpfs -o size=4m,mode=700 tmpfs cache
        for run in 1 2 3; do FAKECL_ON_EXPORT=crash "$0" run --wait "$1" build=kernel.cl; done
        FAKECL_ON_EXPORT=crash "$0" flush && exit 1
        mount -o remount,size=100m cache
        "$0" flush
        "$0" run --fail-on-miss "$1" build=kernel.cl
    """
    box.run(*in_namespaces("--mount"), "sh", "-ec", script, box.command, PROBE, cached=False)


def test_crash_while_processes_are_scarce_does_not_count_against_the_program(box):
    def few_processes():
        resource.setrlimit(resource.RLIMIT_NPROC, (12, 12))

    # A user of its own, whose processes are these alone.
    user = [
        word.replace("65534", str(100_000 + os.getpid())) for word in map(str, as_another_user(box))
    ]
    (box.work / "cache").mkdir()
    (box.work / "cache").chmod(0o1777)
    box.env.update(POSE_AS_POCL, CLKILN_DIR=box.work / "cache")
    command = [*user, box.command, "run", "--wait", PROBE, "build=kernel.cl"]
    for _ in range(3):
        box.run(*command, cached=False, env={"FAKECL_ON_EXPORT": "crash"}, preexec_fn=few_processes)
        box.wait_for_helpers()
    assert (
        "processes were scarce"
        in box.run(*user, box.command, "explain", "--all", cached=False).stdout
    )
    assert [box.run(*command, cached=False).compiles for _ in range(2)] == [1, 0]


@pytest.mark.drivers("fake", "nvidia")
@pytest.mark.parametrize("pose", [POSE_AS_POCL, POSE_AS_NVIDIA], ids=["captures", "machine-code"])
@pytest.mark.quick
def test_killing_the_service_or_a_worker_at_any_moment_loses_nothing(box, pose):
    fleet = Fleet(box, patient(f"file://{box.root}/shared"), {**pose, "FAKECL_ON_LOAD": 10})
    writer = fleet.writer()
    chance = random.Random(29)
    rounds, each = 8, 3
    for number in range(rounds):
        steps = [f"variant={number * each}", f"programs={each}", "build=kernel.cl"]
        started = writer.gate()
        run = writer.start(PROBE, f"gate={started}", *steps)
        started.wait()  # Until its exec, the application would pass for a helper.
        started.open()
        wait_until(lambda run=run: writer.helpers() or run.process.poll() is not None, "a helper")
        for _ in range(2):
            time.sleep(chance.uniform(0, 0.1 if box.driver == "fake" else 0.8))
            if helpers := writer.helpers():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(chance.choice(helpers), signal.SIGKILL)
        run.finish()
    writer.clkiln("flush")
    reader = fleet.reader()
    steps = [f"programs={rounds * each}", "build=kernel.cl"]
    assert reader.probe(*steps, env={"CLKILN_MACHINE_CODE": "off"}).compiles == 0
    if pose is POSE_AS_NVIDIA or box.driver == "nvidia":
        assert len(list(reader.cache.glob("v1/??/*.supplement"))) == rounds * each


def test_processes_of_one_host_share_a_service_and_its_connections(box):
    def far(_):
        time.sleep(0.04)

    with web(far) as server:
        reader = Fleet(box, patient(server.url())).reader()
        gate = reader.gate()
        runs = [
            reader.start(PROBE, f"variant={n}", "build=kernel.cl", f"gate={gate}")
            for n in range(32)
        ]
        wait_until(lambda: len(reader.entries()) == 32, "every build")
        assert len(reader.helpers()) == 1
        gate.open()
        assert sum(run.finish().compiles for run in runs) == 32
        assert len(server.connections) < len(server.requests) == 3 * 32


@pytest.mark.quick
def test_a_clients_credentials_serve_no_other(box):
    def guard(request):
        return None if request.headers.get("authorization") == "Bearer good" else Answer(401)

    with web(guard) as server:
        fleet = Fleet(box, f"{patient(server.url())}&token=good")
        fleet.writer().probe("programs=2", "build=kernel.cl")
        host = fleet.writer()
        gate = host.gate()
        run = host.start(PROBE, "build=kernel.cl", f"gate={gate}")
        gate.wait()
        stored = dict(server.files)
        host.write("new.cl", kernel(5))
        other = {"CLKILN_REMOTE": f"{patient(server.url())}&token=bad"}
        assert host.probe("build=new.cl", "variant=1", "build=kernel.cl", env=other).compiles == 2
        assert (len(host.helpers()), server.files) == (1, stored)
        gate.open()
        assert run.finish().compiles == 0
