"""The main job: what is a hit, what is not, and what a hit keeps."""

import pytest
from harness import PROBE, kernel

pytestmark = pytest.mark.quick

DESCRIBED = """
#warning mind the gap
kernel __attribute__((work_group_size_hint(1, 1, 1))) void answer(global uint* out) { *out = N; }
"""


def counters(box):
    stats = box.stats()
    return {name: stats[name] for name in ["hits", "misses", "bypassed", "errors", "entries"]}


@pytest.mark.drivers("fake", "pocl", "intel", "nvidia")
def test_hit_keeps_all_that_the_binary_forgets(box):
    box.write("kernel.cl", DESCRIBED)
    steps = ["options=-DN=7 -cl-kernel-arg-info", "build=kernel.cl"]
    plain, cold, warm = box.three_ways(PROBE, *steps)
    assert (plain.compiles, cold.compiles, warm.compiles) == (1, 1, 0)
    assert warm.reports == cold.reports
    assert "mind the gap" in warm.reports[0]["log"]
    assert warm.reports[0]["kernels"][0]["arguments"][0]["name"] == "out"
    # A log may name a temporary file, so two compiles' logs differ.
    assert {**warm.reports[0], "log": ""} == {**plain.reports[0], "log": ""}


def test_clkiln_prints_nothing_and_counts_what_happened(box):
    runs = [box.probe(), box.probe(), box.probe()]
    assert [(run.compiles, run.stderr) for run in runs] == [(1, ""), (0, ""), (0, "")]
    assert counters(box) == {"hits": 2, "misses": 1, "bypassed": 0, "errors": 0, "entries": 1}
    assert box.stats()["bytes"] > 0


def test_second_context_does_not_compile_again(box):
    run = box.probe("contexts=3", "build=kernel.cl")
    assert (run.compiles, run.loads) == (1, 2)
    assert run.results == box.probe(cached=False).results * 3


@pytest.mark.parametrize(
    ("step", "env"),
    [
        ("variant=1", {}),
        ("options=", {}),
        ("options=-DX", {}),
        ("null-options", {"FAKECL_DEVICES": "Another Device"}),
        ("null-options", {"FAKECL_PLATFORM": "Another Platform"}),
        ("null-options", {"FAKECL_DRIVER_VERSION": "2.0"}),
        ("null-options", {"FAKECL_EXTENSIONS": "cl_khr_fp64"}),
        ("null-options", {"CLKILN_NAMESPACE": "another"}),
    ],
    ids=lambda value: value if isinstance(value, str) else "".join(value),
)
def test_other_recipe_or_device_gets_an_entry_of_its_own(box, step, env):
    box.probe()
    plain, cold, warm = box.three_ways(PROBE, step, "build=kernel.cl", env=env)
    assert (cold.compiles, cold.loads, warm.compiles) == (1, 0, 0)
    assert warm.reports == cold.reports == plain.reports
    assert box.probe().compiles == 0


@pytest.mark.drivers("pocl")
def test_variable_that_changes_the_drivers_output_is_part_of_the_key(box):
    box.write("kernel.cl", kernel("N"))
    for value in (1, 2):
        assert box.probe(env={"POCL_EXTRA_BUILD_FLAGS": f"-DN={value}"}).results == [value]
    run = box.probe(env={"POCL_EXTRA_BUILD_FLAGS": "-DN=1", "POCL_MAX_PTHREAD_COUNT": 1})
    assert (run.results, run.compiles) == ([1], 0)


def test_failed_build_is_not_stored(box):
    box.write("kernel.cl", kernel(before="#error no good"))
    plain, cold, warm = box.three_ways(PROBE, "build=kernel.cl")
    assert warm.reports == cold.reports == plain.reports
    assert "no good" in warm.reports[0]["log"]
    assert (warm.compiles, counters(box)["entries"]) == (1, 0)


@pytest.mark.parametrize("macro", ["__DATE__", "__TIME__", "__TIMESTAMP__"])
def test_code_that_depends_on_the_clock_is_bypassed(box, macro):
    box.write("timed.cl", kernel(f"sizeof({macro})"))
    for _ in range(2):
        assert (
            box.probe("build=timed.cl", f"options=-DWHEN={macro}", "build=kernel.cl").compiles == 2
        )
    assert counters(box) == {"hits": 0, "misses": 0, "bypassed": 4, "errors": 0, "entries": 0}


def test_clear_empties_the_cache(box):
    box.probe()
    box.clkiln("clear")
    assert (box.stats()["entries"], box.stats()["bytes"]) == (0, 0)
    assert [box.probe().compiles, box.probe().compiles] == [1, 0]
