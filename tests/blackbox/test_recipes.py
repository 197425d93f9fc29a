"""The recipes of docs/shared-caches.md, run as they stand there."""

import re
import shutil

import pytest
from harness import CLKILN, PROBE, REPOSITORY


def blocks_under(heading):
    page = (REPOSITORY / "docs/shared-caches.md").read_text()
    section = page.partition(f"### {heading}\n")[2].partition("\n##")[0]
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
        shutil.rmtree(box.cache, ignore_errors=True)
        job = box.run("sh", "-ec", script, cached=False)
        assert (job.compiles, f"Exported {kept} entries" in job.stdout) == (compiles, True)


def test_container_image_compiles_nothing_with_no_home(box):
    fill, dockerfile = blocks_under("A container image")
    box.clkiln("keygen", "fleet.key")
    application(box, "app", "")
    assert box.run("sh", "-ec", fill, cached=False).compiles == 1
    variables = re.findall(r"(CLKILN_\w+)=(\S+)", dockerfile.replace("/opt", str(box.work)))
    assert box.another_machine().probe(env={"HOME": None, **dict(variables)}).compiles == 0
