"""`clkiln run` and `clkiln env` change nothing about a command but its compiles."""

import os
import signal
import subprocess

import pytest
from harness import PROBE

pytestmark = pytest.mark.quick

either_way = pytest.mark.parametrize("flags", [["--wait"], ["--no-wait"]], ids=lambda f: f[0])


@either_way
@pytest.mark.parametrize("status", [0, 1, 2, 127, 143, 255])
def test_run_passes_on_the_exit_status(box, flags, status):
    run = box.run("sh", "-c", f"exit {status}", flags=flags, status=status)
    assert run.stdout + run.stderr == ""


@either_way
@pytest.mark.parametrize("name", ["INT", "TERM", "KILL", "SEGV", "PIPE"])
def test_run_dies_of_the_signal_that_its_command_died_of(box, flags, name):
    script = f"ulimit -c 0; kill -{name} $$"
    run = box.run("sh", "-c", script, flags=flags, status=-signal.Signals[f"SIG{name}"])
    assert run.stderr == ""


@either_way
@pytest.mark.parametrize("name", ["HUP", "INT", "QUIT", "TERM", "USR1", "USR2", "ALRM", "WINCH"])
def test_signal_sent_to_run_reaches_its_command(box, flags, name):
    script = f"trap 'exit 9' {name}; echo ready; while :; do sleep 0.01; done"
    number = signal.Signals[f"SIG{name}"]
    # A shell that runs tests in the background has them ignore some signals.
    heed = lambda: signal.signal(number, signal.SIG_DFL)  # noqa: E731
    run = box.start("sh", "-c", script, flags=flags, preexec_fn=heed)
    assert run.process.stdout.readline() == "ready\n"
    run.process.send_signal(number)
    run.finish(status=9, timeout=30)


@either_way
def test_command_inherits_signal_settings_and_descriptors_as_they_were(box, flags):
    def prepare():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        os.close(0)

    with open(os.devnull) as extra:
        how = {"flags": flags, "preexec_fn": prepare, "pass_fds": [extra.fileno()]}
        for command in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"]):
            assert box.run(*command, **how).stdout == box.run(*command, cached=False, **how).stdout


@either_way
def test_run_passes_on_streams_and_arguments_byte_for_byte(box, flags):
    arguments = ["", "two words", "--help", "--", "--dir=x", "$HOME", "*", "é\n", "[a,b]", "++"]
    data = "\0\udcff line\n" * 50_000
    script = 'cat; printf "%s|" "$@" >&2'
    run = box.run("sh", "-c", script, "sh", *arguments, flags=flags, input=data)
    assert run.stdout == data
    assert run.stderr == "|".join(arguments) + "|"


@either_way
@pytest.mark.parametrize(("command", "status"), [("no-such-command", 127), ("./kernel.cl", 126)])
def test_command_that_cannot_start_is_named_with_the_shells_status(box, flags, command, status):
    assert command in box.run(command, flags=flags, status=status).stderr


def test_run_without_a_command_is_a_usage_error(box):
    assert box.clkiln("run", status=2).stderr


def test_run_inside_run_caches_once(box):
    nested = [box.command, "run", "--", PROBE, "build=kernel.cl"]
    assert [box.run(*nested).compiles, box.run(*nested).compiles] == [1, 0]
    assert (box.stats()["hits"], box.stats()["misses"]) == (1, 1)


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_env_turns_clkiln_on_for_a_script(box, shell):
    folder = box.root / 'it\'s a "$cache" `here`'
    script = 'for _ in 1 2; do eval "$("$0" env --dir "$1")"; "$2" build=kernel.cl; done'
    run = box.run(shell, "-ec", script, box.command, folder, PROBE, cached=False)
    assert (run.compiles, run.loads, run.stderr) == (1, 1, "")
    stats = box.stats(env={"CLKILN_DIR": folder})
    assert (stats["hits"], stats["misses"]) == (1, 1)


def test_application_is_cached_with_no_layers_set_before(box):
    for _ in range(2):
        box.probe(env={"OPENCL_LAYERS": None}, stdin=subprocess.DEVNULL)
    assert box.stats()["hits"] == 1
