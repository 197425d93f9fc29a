"""Where the build and the tools are."""

import os
import shutil
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[3]
BUILD = Path(os.environ.get("CLKILN_TEST_BUILD", REPOSITORY / "build/dev")).resolve()
CLKILN = BUILD / "bin/clkiln"
LAYER = BUILD / "lib/clkiln/libclkiln-layer.so"
SUPPORT = BUILD / "support"
PROBE = SUPPORT / "probe"
COUNTER = SUPPORT / "libcompile_counter.so"

# The conda prefixes of drivers, compilers and tools, as scripts/setup leaves them.
_USER_CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
PREFIXES = Path(os.environ.get("CLKILN_TEST_PREFIXES", _USER_CACHE / "clkiln-dev"))


class Missing(Exception):
    """This machine lacks something that a test needs. The test skips, but fails in CI."""


def require_program(name: str) -> str:
    """The path of a program from the system or from scripts/setup."""
    unpacked = [PREFIXES / "tools/bin", PREFIXES / "prometheus/usr/bin"]
    folders = [os.environ["PATH"], "/usr/sbin", *map(str, unpacked)]
    path = shutil.which(name, path=os.pathsep.join(folders))
    if path is None:
        raise Missing(f"{name} is not installed; run scripts/setup")
    return path


def require_two_cores() -> None:
    if len(os.sched_getaffinity(0)) < 2:
        raise Missing("this test needs two cores")
