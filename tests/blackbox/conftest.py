"""The `box` fixture and the markers; docs/dev/testing.md is the manual."""

import os

import pytest
from harness import POSE_AS_POCL, Missing, Sandbox
from harness.drivers import GPU_DRIVERS
from harness.fronts import Nvrtc, OpenCL

# Of the quick tests, only these have several threads in clkiln's code.
THREADED = ("ahead", "crowds", "helper_faults", "layer", "lost_work", "remote_faults", "waiting")


def pytest_addoption(parser):
    parser.addoption("--suite", choices=["basic", "wide", "asan", "tsan"], help="only its tests")


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("drivers"):
        choices = [
            pytest.param(name, marks=[pytest.mark.gpu] if name in GPU_DRIVERS else [])
            for name in marker.args
        ]
        metafunc.parametrize("driver", choices)


def suites_of(item):
    driver = item.callspec.params.get("driver", "fake") if hasattr(item, "callspec") else "fake"
    is_wide = item.get_closest_marker("wide") or driver not in ("fake", "pocl")
    suites = {"wide" if is_wide else "basic"}
    if item.get_closest_marker("quick") and driver == "fake":
        suites |= {"asan", "tsan"} if item.path.stem.removeprefix("test_") in THREADED else {"asan"}
    return suites


def pytest_collection_modifyitems(config, items):
    if suite := config.getoption("--suite", default=None):
        config.hook.pytest_deselected(
            items=[each for each in items if suite not in suites_of(each)]
        )
        items[:] = [each for each in items if suite in suites_of(each)]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """Turns Missing into a skip, except in CI, where only a GPU may be missing."""
    report = (yield).get_result()
    may_skip = not os.environ.get("CI") or item.get_closest_marker("gpu")
    if call.excinfo and call.excinfo.errisinstance(Missing) and may_skip:
        report.outcome = "skipped"
        report.longrepr = (str(item.path), item.location[1] + 1, f"Skipped: {call.excinfo.value}")


@pytest.fixture
def driver():
    """The name of the test's driver."""
    return "fake"


@pytest.fixture
def box(tmp_path, driver):
    sandbox = Sandbox(tmp_path, driver)
    yield sandbox
    sandbox.close()


@pytest.fixture(params=[OpenCL, pytest.param(Nvrtc, marks=pytest.mark.wide)])
def front(request):
    """Runs the test for each compiler."""
    return request.param()


@pytest.fixture(params=[{}, POSE_AS_POCL], ids=["at-once", "by-helper"])
def each_way_to_capture(box, request):
    """Runs the test twice; the second time the fake driver's captures go to the helper."""
    box.env.update(request.param)
