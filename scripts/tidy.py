#!/usr/bin/env python3
"""Runs clang-tidy on the given files, by way of the unity build's translation units.

Most of clang-tidy's time goes on the standard headers, which this reads once for each target
instead of once for each file.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple


class Unit(NamedTuple):
    name: str
    file: Path
    sources: list[Path]


def stray_command(source: Path, commands: list[dict[str, str]]) -> dict[str, str]:
    """For a source that is in no target, such as one that a test compiles."""
    words = (word for command in commands for word in shlex.split(command["command"]))
    flags = sorted({word for word in words if word.startswith(("-I", "-DCL_"))})
    compiler = ["cc"] if source.suffix == ".c" else ["c++", "-std=c++20"]
    command = shlex.join([*compiler, *flags, "-c", str(source)])
    return {"directory": str(source.parent), "file": str(source), "command": command}


def plan(build: Path, wanted: set[Path], scratch: Path) -> list[Unit]:
    """Writes into `scratch` units that cover each wanted source once, and their commands."""
    left = {path for path in wanted if path.suffix in (".c", ".cpp")}
    units = []
    commands = json.loads((build / "compile_commands.json").read_text())
    for command in commands:
        file = Path(command["file"])
        unity = file.parent.name == "Unity"
        included = re.findall(r'#include "(.+)"', file.read_text()) if unity else [file]
        sources = [path for name in included if (path := Path(name).resolve()) in left]
        if not sources:
            continue
        left -= set(sources)
        name = file.parent.parent.stem if unity else file.stem
        if len(sources) == 1:
            unit = sources[0]
        else:
            # The static analyzer follows included sources only from a file with such a name.
            unit = scratch / f"UnifiedSource-{name}{file.suffix}"
            unit.write_text("".join(f'#include "{path}"\n' for path in sources))
        command.update(file=str(unit), command=command["command"].replace(str(file), str(unit)))
        units.append(Unit(name, unit, sources))
    strays = [stray_command(path, commands) for path in sorted(left)]
    (scratch / "compile_commands.json").write_text(json.dumps(commands + strays))
    return units + [Unit(path.name, path, [path]) for path in sorted(left)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("files", nargs="+", type=Path)
    arguments = parser.parse_args()

    wanted = {path.resolve() for path in arguments.files}
    scratch = arguments.build.resolve() / "tidy"
    scratch.mkdir(exist_ok=True)
    units = plan(arguments.build, wanted, scratch)
    units.sort(key=lambda unit: -sum(path.stat().st_size for path in unit.sources))
    folders = "|".join(sorted({re.escape(str(path.parent)) for path in wanted}))

    def tidy(unit: Unit) -> bool:
        start = time.monotonic()
        options = ["--quiet", f"-p={scratch}", f"--header-filter=^({folders})/[^/]*$"]
        done = subprocess.run(["clang-tidy", *options, unit.file], capture_output=True, text=True)
        findings = done.stdout + done.stderr if done.returncode else ""
        print(f"{findings}{unit.name}: {time.monotonic() - start:.0f} s", flush=True)
        return done.returncode == 0

    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(tidy, units))) else 1


if __name__ == "__main__":
    sys.exit(main())
