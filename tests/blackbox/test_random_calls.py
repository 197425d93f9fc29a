"""A hit cannot be told from a compile: random calls show the same with no cache, cold and warm."""

import os
import sys
from pathlib import Path

import pytest
from harness.drivers import ARE_NEWEST

pytestmark = pytest.mark.wide

APPS = Path(__file__).parent / "apps"

# For a longer search: CLKILN_TEST_SEEDS=$(seq 100 200).
SEEDS = [int(seed) for seed in os.environ.get("CLKILN_TEST_SEEDS", "1").split()]
STEPS = {"fake": 400, "intel": 120, "intel-gpu": 80, "amd": 60, "nvidia": 120, "pocl": 50}
STEPS |= {"pocl7": 50, "rusticl": 120}
# CI has no time for a second PoCL, and its Rusticl fails some links even with no cache.
NEWEST = ["pocl7", "rusticl"] if ARE_NEWEST else []


def leaves(value, path=""):
    """A report as {path: number or text}, so that a failure shows just what differs."""
    if not isinstance(value, dict | list):
        return {path: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {p: leaf for key, item in items for p, leaf in leaves(item, f"{path}/{key}").items()}


def check_walk(box, seed, *shape):
    box.env["CUDA_CACHE_DISABLE"] = "1"  # A hit in NVIDIA's own cache loses the log.
    uncached, cold, warm = box.three_ways(
        sys.executable, "-B", APPS / "random_calls.py", str(seed), str(STEPS[box.driver]), *shape
    )
    for state, run in [("cold", cold), ("warm", warm)]:
        for step, (expected, seen) in enumerate(zip(uncached.reports, run.reports, strict=True)):
            assert leaves(seen) == leaves(expected), f"step {step} of the {state} run"
    assert warm.compiles <= uncached.reports[-1]["uncacheable"] < uncached.compiles


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.drivers("pocl", "intel", "intel-gpu", "amd", "nvidia", *NEWEST)
def test_random_calls_on_one_device_show_no_cache(box, seed):
    check_walk(box, seed)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.drivers("pocl", "intel")
def test_random_calls_on_sub_devices_show_no_cache(box, seed):
    check_walk(box, seed + 1000, "sub-devices")


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.drivers("fake", "pocl", "amd")
def test_random_calls_on_two_unlike_devices_show_no_cache(box, seed):
    box.env.update(POCL_DEVICES="pthread basic", FAKECL_DEVICES="A,B")
    box.env["OFFLINE_DEVICES"] = "gfx1030,gfx1100"
    check_walk(box, seed + 2000)
