"""A hit cannot be told from a compile: random calls show the same with no cache, cold and warm."""

import os
import sys
from pathlib import Path

import pytest

APPS = Path(__file__).parent / "apps"

# For a longer search: CLKILN_TEST_SEEDS=$(seq 100 200).
SEEDS = [int(seed) for seed in os.environ.get("CLKILN_TEST_SEEDS", "1").split()]
STEPS = 120


def check_walk(box, seed, *shape):
    uncached, cold, warm = box.three_ways(
        sys.executable, "-B", APPS / "random_calls.py", str(seed), str(STEPS), *shape
    )
    for run in (cold, warm):
        for step, (expected, seen) in enumerate(zip(uncached.reports, run.reports, strict=True)):
            assert seen == expected, f"step {step} of the {'cold' if run is cold else 'warm'} run"
    assert warm.compiles <= uncached.reports[-1]["failures"] < uncached.compiles


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.drivers("pocl", "intel")
def test_random_calls_on_one_device_show_no_cache(box, seed):
    check_walk(box, seed)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.drivers("pocl", "intel")
def test_random_calls_on_sub_devices_show_no_cache(box, seed):
    check_walk(box, seed + 1000, "sub-devices")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.drivers("pocl")
def test_random_calls_on_two_unlike_devices_show_no_cache(box, seed):
    box.env["POCL_DEVICES"] = "pthread basic"
    check_walk(box, seed + 2000)
