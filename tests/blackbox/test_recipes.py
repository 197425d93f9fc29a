"""The recipes of docs/ci-and-clusters.md, run as they stand there."""

import re
import shlex
import shutil

import pytest
import yaml
from harness import CLKILN, PROBE, REPOSITORY, nvrtc, servers
from harness.fleet import patient


def blocks_under(heading):
    page = (REPOSITORY / "docs/ci-and-clusters.md").read_text()
    section = page.partition(f"## {heading}\n")[2].partition("\n##")[0]
    return re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)


@pytest.fixture(autouse=True)
def _clkiln_on_the_path(box):
    box.env["PATH"] = f"{CLKILN.parent}:{box.env['PATH']}"


def application(box, name, steps):
    box.write(name, f'#!/bin/sh\nexec "{PROBE}" {steps} build=kernel.cl\n').chmod(0o755)


def test_ci_job_compiles_only_what_is_new_and_drops_what_is_unused(box):
    [script] = blocks_under("A CI job")
    box.clkiln("keygen", "ci.key")
    for steps, compiles, kept in [("programs=3", 3, 3), ("variant=2 programs=2", 1, 2)]:
        application(box, "tests", steps)
        job = box.run("sh", "-ec", script, cached=False)
        assert (job.compiles, f"Exported {kept} entries" in job.stdout) == (compiles, True)


def test_container_image_compiles_nothing_with_no_home(box):
    fill, dockerfile = blocks_under("A container image")
    box.clkiln("keygen", "fleet.key")
    application(box, "app", "")
    assert box.run("sh", "-ec", fill, cached=False).compiles == 1
    variables = re.findall(r"(CLKILN_\w+)=(\S+)", dockerfile.replace("/opt", str(box.work)))
    assert box.another_machine().probe(env={"HOME": None, **dict(variables)}).compiles == 0


def runner(box, programs):
    """A fresh machine with a checkout."""
    machine = box.another_machine()
    machine.env["PATH"] = box.env["PATH"]
    shutil.copy(box.work / "fleet.key.pub", machine.work)
    application(machine, "tests", f"programs={programs}")
    return machine


# The programs that each job's tests build, whether it has the secret, and its compiles.
JOBS = [(2, True, 2), (3, True, 1), (4, False, 1), (4, True, 1), (4, False, 0)]


def test_github_actions_keeps_up_with_new_programs_though_a_cache_never_changes(box):
    box.clkiln("keygen", "fleet.key")
    _, naming, cache, testing = yaml.safe_load(*blocks_under("GitHub Actions"))["jobs"]["test"][
        "steps"
    ]
    saved = {}

    def job(number, programs, trusted):
        machine = runner(box, programs)
        output = machine.write("output", "")
        machine.env.update(
            GITHUB_JOB="test", GITHUB_OUTPUT=output, RUNNER_TEMP=machine.root / "tmp"
        )
        machine.probe("variant=9", "build=kernel.cl")  # Another job's, on the same runner.
        machine.run("bash", "-ec", naming["run"], cached=False)
        name, value = output.read_text().strip().split("=")
        values = {
            f"steps.{naming['id']}.outputs.{name}": value,
            "github.run_id": str(number),
            "github.run_attempt": "1",
            "secrets.FLEET_KEY": (box.work / "fleet.key").read_text().strip() if trusted else "",
        }

        def expanded(fields):
            pattern = r"\$\{\{ (\S+) \}\}"
            return {k: re.sub(pattern, lambda m: values[m[1]], v) for k, v in fields.items()}

        inputs = expanded(cache["with"])
        if earlier := [key for key in saved if key.startswith(inputs["restore-keys"])]:
            shutil.copytree(saved[earlier[-1]], machine.work / inputs["path"])
        run = machine.run("bash", "-ec", testing["run"], env=expanded(testing["env"]), cached=False)
        assert len(machine.entries()) == 1
        assert not trusted or f"Exported {programs} entries" in run.stdout
        saved.setdefault(inputs["key"], machine.work / inputs["path"])
        return run.compiles

    assert [job(n, *each[:2]) for n, each in enumerate(JOBS)] == [each[2] for each in JOBS]


def test_github_actions_runs_no_fork_on_the_runner_that_signs():
    assert yaml.safe_load(*blocks_under("GitHub Actions"))[True] == "push"  # YAML reads "on" so.


def test_gitlab_ci_works_with_files_that_anybody_can_write(box):
    box.clkiln("keygen", "fleet.key")
    job = yaml.safe_load(*blocks_under("GitLab CI"))["test"]
    [path] = job["cache"]["paths"]
    saved = None
    for programs, trusted, compiles in JOBS:
        machine = runner(box, programs)
        secret = machine.write("variable", (box.work / "fleet.key").read_text().strip())
        for file in (secret, machine.work / "fleet.key.pub"):
            file.chmod(0o666)
        if saved:
            shutil.copytree(saved, machine.work / path)
        variables = {"FLEET_KEY": secret if trusted else None}
        run = machine.run("bash", "-ec", "\n".join(job["script"]), env=variables, cached=False)
        assert run.compiles == compiles
        saved = machine.work / path


def test_kubernetes_job_compiles_in_its_first_pod_only(box):
    box.clkiln("keygen", "fleet.key")
    create, manifest = blocks_under("Kubernetes")
    pod = yaml.safe_load(manifest)["spec"]["template"]["spec"]
    [container] = pod["containers"]
    volumes = {volume["name"]: volume for volume in pod["volumes"]}

    def run_pod(secret):
        machine = runner(box, 1)
        application(machine, "app", "")
        for mount in container["volumeMounts"]:
            folder = machine.root / mount["mountPath"].lstrip("/")
            folder.mkdir()
            folder.chmod(0o777)
            if source := volumes[mount["name"]].get("secret"):
                for name, text in secret.items():
                    machine.write(folder / name, text).chmod(source["defaultMode"])
        for each in container["env"]:
            key = each.get("valueFrom", {}).get("secretKeyRef", {}).get("key")
            machine.env[each["name"]] = secret[key] if key else f"{machine.root}{each['value']}"
        return machine.run(*container["command"], env={"HOME": None}, cached=False).compiles

    with servers.redis() as redis:
        box.write("remote.txt", patient(redis.url) + "\n")
        words = box.run("sh", "-ec", f'kubectl() {{ echo "$@"; }}; {create}', cached=False).stdout
        files = re.findall(r"--from-file=(?:(\w+)=)?(\S+)", words)
        secret = {key or file: (box.work / file).read_text() for key, file in files}
        assert [run_pod(secret), run_pod(secret)] == [1, 0]


def served_by(redis, lines):
    """With the test's server, and more patience, in the place of the example's."""
    place = f"{servers.LOOPBACK}:{redis.port}?timeout=30s"
    return re.sub(r"cache\.example(\?)?", lambda found: place + "&" * bool(found[1]), lines)


OPEN_TO_ALL = 'requirepass ""'


def test_pull_requests_read_redis_and_cannot_write_it(box):
    users, script = blocks_under("CI on Redis")
    box.clkiln("keygen", "fleet.key")
    secrets = {"FLEET_KEY": box.work / "fleet.key", "REDIS_PASSWORD": "SECRET"}
    observer = "user observer on >x +@all"
    with servers.redis(more=f"{users}\n{observer}") as redis:
        for programs, trusted, compiles in JOBS:
            lines, env = served_by(redis, script), secrets if trusted else {}
            job = runner(box, programs).run("sh", "-ec", lines, env=env, cached=False)
            assert (job.compiles, job.stderr) == (compiles, "")
        cli = ["redis-cli", "-h", servers.LOOPBACK, "-p", redis.port]
        ask = [*cli, "--user", "observer", "--pass", "x", "ACL"]
        assert box.run(*ask, "LOG", cached=False).stdout.strip() == ""
        for who in [[], ["--user", "pulls", "--pass", "public"], ["--pass", servers.PASSWORD]]:
            assert box.run(*cli, *who, "SET", "clkiln:0", "0", cached=False).stdout != "OK\n"


def writer(box, *command):
    machine = runner(box, 1)
    shutil.copy(box.work / "fleet.key", machine.work)
    machine.write("app", f"#!/bin/sh\nexec {shlex.join(map(str, command))}\n").chmod(0o755)
    return machine


def test_fleet_compiles_nothing_after_one_host_has_warmed(box):
    everyday, warming = blocks_under("A driver upgrade")
    box.clkiln("keygen", "fleet.key")
    upgraded = {"FAKECL_DRIVER_VERSION": "99"}
    with servers.redis(more=OPEN_TO_ALL) as redis:
        runs = [
            writer(box, PROBE, "programs=3", "build=kernel.cl").run(
                "sh", "-ec", served_by(redis, lines), env=env, cached=False
            )
            for lines, env in [(everyday, {}), (warming, upgraded), (everyday, upgraded)]
        ]
    assert [(run.compiles, run.helper_compiles) for run in runs] == [(3, 0), (0, 3), (0, 0)]


@pytest.mark.wide
def test_image_that_a_cpu_has_filled_serves_each_gpu(box):
    everyday, _ = blocks_under("A driver upgrade")
    [fill] = blocks_under("An image for several GPUs")
    _, dockerfile = blocks_under("A container image")
    box.clkiln("keygen", "fleet.key")
    library = nvrtc.library("nvrtc13")

    def app(number):
        job = {"source": "__global__ void k() {}", "options": [f"-arch=sm_{number}"]}
        return nvrtc.client(library, job)

    builder = writer(box, "false")
    builder.env["LD_LIBRARY_PATH"] = library.parent
    with servers.redis(more=OPEN_TO_ALL) as redis:
        for machine, lines in [(writer(box, *app(80)), everyday), (builder, fill)]:
            machine.run("sh", "-ec", served_by(redis, lines), cached=False)
    image = dict(re.findall(r"(CLKILN_\w+)=(\S+)", dockerfile.replace("/opt", str(builder.work))))
    runs = [nvrtc.run(box.another_machine(), *app(number), env=image) for number in [80, 100, 90]]
    assert [each.compiles for each in runs] == [0, 0, 1]


def test_slurm_job_compiles_once_for_all_its_nodes(box):
    box.clkiln("keygen", box.home / "fleet.key")
    box.write("app", f'#!/bin/sh\nexec "{PROBE}" build=kernel.cl\n').chmod(0o755)
    [script] = blocks_under("Slurm")
    srun = """srun() {
      nodes="1 2 3"
      while [ "${1#--}" != "$1" ]; do [ "$1" != --nodes=1 ] || nodes=1; shift; done
      for node in $nodes; do CLKILN_DIR="$PWD/node-$node$CLKILN_DIR" "$@"; done
    }
    """
    job = box.run("sh", "-ec", srun + script, cached=False)
    assert (job.compiles, job.loads) == (1, 3)
