"""A Windows machine of one's own, under Wine; docs/dev/testing.md is the manual."""

import itertools
import os
import shutil
import subprocess
from pathlib import Path

from harness import BUILD, SUPPORT, Gate, Run, kernel
from harness.locations import PREFIXES

PROBE = SUPPORT / "probe.exe"
CLKILN = BUILD / "bin/clkiln.exe"
LAYER = BUILD / "bin/clkiln-layer.dll"
COUNTER = SUPPORT / "libcompile_counter.dll"
HOST_COUNTER = SUPPORT / "libhost_counter.so"
PREFIX = PREFIXES / "wine"


def on_drive(path):
    """The path as Windows has it."""
    return "Z:" + str(path).replace("/", "\\")


def on_share(path):
    """The same by way of the network."""
    return r"\\server\root" + str(path).replace("/", "\\")


class Machine:
    """The paths of its cache, settings and working folder have spaces or other scripts."""

    def __init__(self, root: Path):
        self.root = root
        self.work = root / "wörk"
        self.cache = root / "кэш 缓存 🔥"
        self.settings = root / "設定 é.toml"
        self.driver = root / "driver/fake.dll"
        self.runs = []
        self._numbers = itertools.count()
        self.install(SUPPORT / "libfake_driver.dll", self.driver)
        self.write("kernel.cl", kernel())
        self.env = {
            "PATH": os.environ["PATH"],
            "HOME": root,
            "LC_ALL": "C.UTF-8",
            "WINEPREFIX": PREFIX,
            "WINEDEBUG": "-all",
            "WINEDLLOVERRIDES": "opencl=n",
            "WINEPATH": on_drive(BUILD / "bin"),
            "CLKILN_DIR": on_drive(self.cache),
            "CLKILN_CONFIG": on_drive(self.settings),
            "OCL_ICD_FILENAMES": on_drive(self.driver),
            "OPENCL_LAYERS": on_drive(COUNTER),
        }

    def use_pocl(self):
        """Wine's own OpenCL.dll, over this machine's loader, the compile counter and PoCL."""
        del self.env["OCL_ICD_FILENAMES"]
        self.env.update(
            WINEDLLOVERRIDES="opencl=b",
            OCL_ICD_VENDORS="/etc/OpenCL/vendors/pocl.icd",
            OPENCL_LAYERS=HOST_COUNTER,
            POCL_CACHE_DIR=self.root / "driver-cache",
        )

    def empty_driver_cache(self):
        shutil.rmtree(self.root / "driver-cache")

    @staticmethod
    def install(source, path):
        """A file that is in use keeps its content, as when an installer renames it aside."""
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        shutil.copy(source, path)
        return path

    def install_command(self, folder):
        """The command and the layer, with the loader that stands in for the system's."""
        for file in [LAYER, SUPPORT / "OpenCL.dll"]:
            self.install(file, self.root / folder / file.name)
        return self.install(CLKILN, self.root / folder / CLKILN.name)

    def write(self, name, content):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def gate(self):
        return Gate(self.root / f"gate-{next(self._numbers)}")

    def entries(self):
        return sorted(self.cache.glob("v1/??/*.entry"))

    def start(self, *command, env=None):
        """None in `env` unsets a name."""
        calls = self.root / f"calls-{next(self._numbers)}"
        # A header may be looked for in this folder, so no file may appear there during a compile.
        calls.touch()
        variables = {**self.env, "COMPILE_COUNTER_FILE": calls, **(env or {})}
        process = subprocess.Popen(
            ["wine", *map(str, command)],
            env={name: str(value) for name, value in variables.items() if value is not None},
            cwd=self.work,
            encoding="utf-8",
            errors="surrogateescape",
            **dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE),
        )
        self.runs.append(Run(process, calls))
        return self.runs[-1]

    def run(self, *command, status=0, input="", **how):
        return self.start(*command, **how).finish(status, input)

    def clkiln(self, *arguments, **how):
        return self.run(CLKILN, *arguments, **how)

    def start_probe(self, *steps, cached=True, env=None):
        """With the layer if `cached`. With no steps it builds kernel.cl."""
        layers = {"OPENCL_LAYERS": f"{on_drive(COUNTER)};{on_drive(LAYER)}"} if cached else {}
        return self.start(PROBE, *(steps or ["build=kernel.cl"]), env={**layers, **(env or {})})

    def probe(self, *steps, **how):
        return self.start_probe(*steps, **how).finish()

    def bypasses(self):
        return self.clkiln("stats", "--json").json()["bypassed_by_reason"]

    def close(self):
        for run in self.runs:
            with run.process:
                run.process.kill()
