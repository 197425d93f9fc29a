"""That the benchmark runs and its page is its own output. No test judges a time."""

import json

import pytest
from harness import BUILD, REPOSITORY, SUPPORT

pytestmark = pytest.mark.quick

DOCS = REPOSITORY / "docs"


def bench(box, *arguments):
    return box.run(REPOSITORY / "scripts/bench", *arguments, cached=False, env={"BUILD_DIR": BUILD})


def test_a_run_measures_each_cell_that_was_asked_for(box):
    rows = ["headers20", "idle", "idle-shim", "idle-run"]
    driver = SUPPORT / "libfake_driver.so"
    run = bench(box, "--driver", driver, "--rows", ",".join(rows), "--repeats=2", "--json=out.json")
    (results,) = json.loads((box.work / "out.json").read_text())["drivers"]
    assert (list(results["figures"]), results["left_out"]) == (rows, {})
    assert len(results["figures"]["headers20"]) == 8
    assert results["figures"]["idle-shim"]["disk+driver"]["ms"]["runs"] > 2
    assert all(verdict["target"] in run.stdout for verdict in results["targets"])
    assert len(results["targets"]) == 6


def test_the_manuals_tables_and_chart_are_made_from_its_figures(box):
    page = box.write("page.md", (DOCS / "performance.md").read_text())
    bench(box, "--load", DOCS / "performance.json", "--page", page, "--chart", "chart.svg")
    assert page.read_text() == (DOCS / "performance.md").read_text()
    assert (box.work / "chart.svg").read_text() == (DOCS / "performance.svg").read_text()
