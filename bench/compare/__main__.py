"""Times clkiln beside the other caches, and prints a table for each driver."""

import argparse
import json
import os
import sys
import tempfile
from collections.abc import Callable, Collection
from contextlib import ExitStack
from dataclasses import asdict
from pathlib import Path

from . import host, report
from .rig import Rig, Tools
from .schedule import Plan, measure_all
from .table import COLUMNS, ROWS, USUAL_ROWS, Results

JSON_VERSION = 1


def names_from(known: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        given = text.split(",")
        if unknown := [name for name in given if name not in known]:
            raise argparse.ArgumentTypeError(f"{unknown[0]!r} is not one of {', '.join(known)}")
        return [name for name in known if name in given]

    return parse


def count(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def output_file(text: str) -> Path:
    path = Path(text)
    if path.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise argparse.ArgumentTypeError(f"cannot write the file {text!r}")
    return path


def installation(text: str) -> Path:
    if not (Path(text) / "bin/clkiln").is_file():
        raise argparse.ArgumentTypeError(f"{text!r} has no bin/clkiln")
    if not any(Path(text).glob("lib*/cmake/clkiln/clkilnTargets-release.cmake")):
        raise argparse.ArgumentTypeError(f"{text!r} was not built with CMAKE_BUILD_TYPE=Release")
    return Path(text).resolve()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    add = parser.add_argument
    add(
        "--driver",
        action="append",
        metavar="ICD",
        help="an .icd file or a driver's library; may be repeated (default: PoCL)",
    )
    add(
        "--rows",
        type=names_from(ROWS),
        default=USUAL_ROWS,
        help=f"some of {','.join(ROWS)} (default: all but darktable and first-*)",
    )
    add(
        "--columns",
        type=names_from(COLUMNS),
        default=list(COLUMNS),
        help=f"some of {','.join(COLUMNS)}",
    )
    add("--repeats", type=count, default=15, metavar="N", help="runs of each cell (default: 15)")
    add("--slow-repeats", type=count, default=3, metavar="N", help="of one that compiles (3)")
    add(
        "--python",
        default="/usr/bin/python3",
        help="the Python that has OpenCV, PyOpenCL or OpenMM",
    )
    add("--darktable", type=Path, metavar="FOLDER", help="its kernels, with programs.conf")
    add(
        "--release",
        type=installation,
        metavar="PREFIX",
        help="where an earlier release is installed, for the column release",
    )
    add("--json", type=output_file, metavar="FILE", help="write all figures as JSON")
    arguments = parser.parse_args()
    if not arguments.release:
        arguments.columns = [name for name in arguments.columns if not COLUMNS[name].release]
    if not any(name in ROWS[row].columns for row in arguments.rows for name in arguments.columns):
        parser.error("none of these rows has any of these columns")
    has_kernels = arguments.darktable and (arguments.darktable / "programs.conf").is_file()
    if not has_kernels and any("darktable" in row for row in arguments.rows):
        parser.error("darktable's rows need --darktable, a folder that holds programs.conf")
    return arguments


def measure(arguments: argparse.Namespace, drivers: list[str]) -> list[Results]:
    plan = Plan(arguments.rows, arguments.columns, arguments.repeats, arguments.slow_repeats)
    host.adopt_orphans()
    all_results = []
    for driver in drivers:
        with ExitStack() as stack:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="clkiln-bench-")))
            wants_redis = any(column.name == "redis" for _, column in plan.cells())
            redis = stack.enter_context(host.redis_server(folder)) if wants_redis else None
            tools = Tools(
                Path(os.environ["BUILD_DIR"]).resolve(),
                arguments.python,
                redis,
                arguments.darktable,
                arguments.release,
            )
            all_results.append(measure_all(Rig(tools, driver, folder), plan))
    return all_results


def main() -> None:
    arguments = parse_arguments()
    all_results = measure(arguments, arguments.driver or ["/etc/OpenCL/vendors/pocl.icd"])

    print("\n".join(map(report.section, all_results)), end="")
    if arguments.json:
        data = list(map(asdict, all_results))
        arguments.json.write_text(json.dumps({"version": JSON_VERSION, "drivers": data}) + "\n")
    if failed := [f"{row} on {report.name_of(r)}" for r in all_results for row in r.left_out]:
        raise host.RunError(f"could not measure {', '.join(failed)}")


if __name__ == "__main__":
    try:
        main()
    except (host.RunError, OSError, ValueError) as error:
        sys.exit(f"scripts/bench: {error}")
