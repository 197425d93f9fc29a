"""The `box` fixture and the markers; docs/testing.md is the manual."""

import os

import pytest
from harness import POSE_AS_POCL, Missing, Sandbox
from harness.drivers import GPU_DRIVERS


def pytest_addoption(parser):
    parser.addoption(
        "--quick", action="store_true", help="only tests marked quick, on the fake driver"
    )


def pytest_generate_tests(metafunc):
    if marker := metafunc.definition.get_closest_marker("drivers"):
        choices = [
            pytest.param(name, marks=[pytest.mark.gpu] if name in GPU_DRIVERS else [])
            for name in marker.args
        ]
        metafunc.parametrize("driver", choices)


def is_quick(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return item.get_closest_marker("quick") and parameters.get("driver", "fake") == "fake"


def pytest_collection_modifyitems(config, items):
    if config.getoption("--quick", default=False):
        config.hook.pytest_deselected(items=[item for item in items if not is_quick(item)])
        items[:] = filter(is_quick, items)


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


@pytest.fixture(params=[{}, POSE_AS_POCL], ids=["at-once", "by-helper"])
def each_way_to_capture(box, request):
    """Runs the test twice; the second time the fake driver's captures go to the helper."""
    box.env.update(request.param)
