"""Finds and runs the `clkiln` command."""

from __future__ import annotations

import shutil
import subprocess
import sys
from os import fsdecode
from pathlib import Path


class Error(Exception):
    """The `clkiln` command is missing, or could not do what was asked."""


def find() -> str:
    """pip puts the command in the prefix that holds this module, which need not be on PATH."""
    for prefix in Path(__file__).absolute().parents:
        if (prefix / "bin/clkiln").is_file():
            return str(prefix / "bin/clkiln")
    found = shutil.which("clkiln")
    if found is None:
        raise Error("the clkiln command is missing; install clkiln again")
    return found


def _start(arguments: tuple[str, ...], capture: bool) -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(
            [find(), *arguments], stdin=subprocess.DEVNULL, capture_output=capture, check=False
        )
    except OSError as error:
        raise Error(f"the clkiln command does not start ({error}); install it again") from error


def run(*arguments: str) -> subprocess.CompletedProcess[bytes]:
    """With this process's own streams, so that the user sees at once what it waits for."""
    return _start(arguments, capture=False)


def output(*arguments: str) -> str:
    """What the command prints. Its messages go to `sys.stderr`, which a notebook shows."""
    done = _start(arguments, capture=True)
    messages = done.stderr.decode(errors="replace").strip()
    if done.returncode != 0:
        raise Error(messages or f"clkiln {arguments[0]} ended with status {done.returncode}")
    if messages:
        print(messages, file=sys.stderr)
    return fsdecode(done.stdout)
