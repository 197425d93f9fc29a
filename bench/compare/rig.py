"""Runs the cells of the table on one driver, each in a new process."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from . import host, programs
from .table import COLUMNS, Column, Row

APPS = Path(__file__).parent.parent / "apps"
STEERING_PREFIXES = ("CLKILN_", "OCL_ICD_", "OPENCL_LAYERS")


@dataclass(frozen=True)
class Tools:
    build: Path
    python: str
    redis: str | None
    darktable: Path | None = None
    release: Path | None = None


def driver_environment(icd: str, folder: Path) -> dict[str, str]:
    """An environment in which the loader finds only this `.icd` file's driver, or this library."""
    env = {k: v for k, v in os.environ.items() if not k.startswith(STEERING_PREFIXES)}
    (folder / "only.icd").write_text(Path(icd).read_text() if icd.endswith(".icd") else f"{icd}\n")
    prefix = icd.partition("/etc/OpenCL/vendors/")[0]
    if prefix not in {"", icd}:
        env["LD_LIBRARY_PATH"] = ":".join(
            filter(None, [f"{prefix}/lib", env.get("LD_LIBRARY_PATH")])
        )
    return env | {
        "OCL_ICD_VENDORS": f"{folder}/",
        "XDG_CONFIG_HOME": str(folder),
        "CLKILN_DIR": str(folder / "unused"),
        "RUSTICL_ENABLE": "llvmpipe",
        "OPENCV_OPENCL_DEVICE": ":ALL:0",
    }


class Rig:
    def __init__(self, tools: Tools, icd: str, folder: Path) -> None:
        self.tools = tools
        self.folder = folder
        self.clkiln = tools.build / "bin/clkiln"
        self.builder = tools.build / "bench/bench-build"
        self.clblast = tools.build / "bench/bench-clblast"
        self.stopwatch = tools.build / "bench/libbench-stopwatch.so"
        self.plain = driver_environment(icd, folder)
        found = host.findings(host.run([self.builder, "idle"], self.plain, folder))
        self.facts = {name: found[name] for name in ("platform", "device", "version")}
        self.activated: dict[tuple[Path, str, bool], dict[str, str]] = {}
        self.remote: dict[str, str] = {}
        if tools.redis:
            key = folder / "key"
            host.run([self.clkiln, "keygen", key], self.plain, folder)
            self.remote = {
                "CLKILN_REMOTE": tools.redis,
                "CLKILN_SIGNING_KEY": str(key),
                "CLKILN_TRUSTED_KEYS": f"{key}.pub",
            }
        self.results: dict[str, str | None] = {}

    def _clkiln_of(self, column: Column) -> Path:
        release = self.tools.release
        return release / "bin/clkiln" if release and column.release else self.clkiln

    def _base_environment(self, row: Row, column: Column) -> dict[str, str]:
        """With clkiln, it is that of a job script that has evaluated `clkiln env`."""
        is_timed = row.kind != "idle"
        env = self.plain | ({"OPENCL_LAYERS": str(self.stopwatch)} if is_timed else {})
        if column.clkiln in {None, "first"} or row.way == "run":
            return env
        clkiln = self._clkiln_of(column)
        if (clkiln, row.way, is_timed) not in self.activated:
            script = 'eval "$("$0" env --via "$1")" && exec env -0'
            listing = host.run(["sh", "-c", script, clkiln, row.way], env, self.folder)
            pairs = (item.split("=", 1) for item in listing.split("\0") if item)
            self.activated[clkiln, row.way, is_timed] = dict(pairs)
        return self.activated[clkiln, row.way, is_timed]

    def prepare(self, row: Row) -> None:
        """Writes the row's program."""
        home = self.folder / row.name
        (home / "include").mkdir(parents=True)
        source = home / "program.cl"
        if row.name == "small":
            source.write_text(programs.SMALL)
        elif row.name.startswith("headers"):
            count = int(row.name.removeprefix("headers"))
            source.write_text(programs.with_headers(count, home / "include"))
        elif "darktable" in row.name and self.tools.darktable:
            shutil.copytree(self.tools.darktable, home, dirs_exist_ok=True)
        elif row.name.startswith("gemm"):
            with self._environment(row, COLUMNS["none"]) as env:
                host.run([self.clblast, "source", source], env, home)
            if row.name == "gemm10":
                source.write_text(programs.tenfold(source.read_text()))

    def fill(self, row: Row, column: Column) -> None:
        """Fills the caches that the column keeps from one run to the next.

        The column "disk" comes first: the others with clkiln, and the binaries, come from it.
        """
        home = self.folder / row.name
        if column.name != "disk":
            if column.driver_cache or column.release or (column.own_cache and row.kind == "run"):
                with self._environment(row, column) as env:
                    host.run(self._command(row, column), env, home)
                    if column.release:
                        host.run([self._clkiln_of(column), "flush"], env, home)
            return
        with self._environment(row, column) as env:
            host.run(self._command(row, column), env | self.remote, home)
            host.run([self.clkiln, "flush"], env | self.remote, home)
            if row.kind == "build":
                command = [*self._command(row, column), home / "own.bin"]
                host.run(command, env | {"BENCH_SAVE_BINARY": str(home / "floor.bin")}, home)
                if not (home / "floor.bin").exists():
                    raise host.RunError(
                        "the driver was seen to get no binary: clkiln did not hit, or the loader "
                        "ignores layers (put ocl-icd's libOpenCL.so.1 on LD_LIBRARY_PATH)"
                    )

    def measure(self, row: Row, column: Column) -> dict[str, float]:
        cpu_before = host.children_cpu_ms()
        with self._environment(row, column) as env, host.without_leftovers():
            command = self._command(row, column)
            start = host.now_ms()
            found = host.findings(host.run(command, env, self.folder / row.name))
            whole_ms = host.now_ms() - start

        result = found.pop("result", None)
        if self.results.setdefault(row.name, result) != result:
            raise host.RunError(f"{column.title} gave {result}, not {self.results[row.name]}")
        sample = {name: float(value) for name, value in found.items() if name not in self.facts}
        if sample.pop("compiles", 0) > 0 and column.clkiln in {"disk", "redis"}:
            raise host.RunError(f"{column.title} compiled")
        if "done_at" in sample:
            sample["ms"] = sample.pop("done_at") - start
        if row.kind == "first":
            sample |= {"ms": whole_ms, "cpu_ms": host.children_cpu_ms() - cpu_before}
        if row.kind == "many":
            sample["ms"] = sample.pop("builds_ms")
        driver_ms = sample.pop("driver_ms", 0)
        if row.kind == "build" and column.clkiln:
            sample["own_ms"] = sample["ms"] - driver_ms
        return sample

    def _first_command(self, row: Row, column: Column) -> list[str | Path]:
        start: list[str | Path] = []
        if column.clkiln == "first":
            start = [self.clkiln, "run", "--wait", "--"]
        if "darktable" in row.name:
            files = programs.darktable(self.folder / row.name)
            if row.name == "first-darktable8":
                start = ["taskset", "-c", str(min(os.sched_getaffinity(0))), *start]
                files = files[:8]
            return [*start, self.builder, "many", "-w -I.", *files]
        commands: dict[str, list[str | Path]] = {
            "first-clblast": [self.clblast, "first"],
            "first-openmm": [self.tools.python, APPS / "openmm_app.py"],
            "first-tuner": [self.builder, "tune", "40"],
        }
        return [*start, *commands[row.name]]

    def _command(self, row: Row, column: Column) -> list[str | Path]:
        if row.kind in {"first", "many"}:
            return self._first_command(row, column)
        if row.kind == "build":
            options = "-cl-std=CL1.1" if row.name.startswith("gemm") else "-I include"
            if column.own_cache or column.floor:
                return [self.builder, "binary", f"{column.name}.bin", options]
            verb = "second" if row.name == "gemm-second" else "source"
            return [self.builder, verb, "program.cl", options]
        if row.kind == "idle":
            start: list[str | Path] = [self.clkiln, "run", "--"] if row.way == "run" else []
            return [*start, self.builder, "idle"]
        size = "4096" if "NVIDIA" in self.facts["platform"] else "256"
        commands: dict[str, list[str | Path]] = {
            "clblast": [self.clblast, "first"],
            "opencv": [self.tools.python, APPS / "opencv_app.py"],
            "pyopencl": [self.tools.python, APPS / "pyopencl_app.py"],
            "steady": [self.clblast, "steady", size],
        }
        return commands[row.name]

    @contextmanager
    def _environment(self, row: Row, column: Column) -> Iterator[dict[str, str]]:
        home = self.folder / row.name
        kept = home / column.name
        empty = Path(tempfile.mkdtemp(dir=home))
        driver_cache = (kept if column.driver_cache else empty) / "driver"
        driver_cache.mkdir(parents=True, exist_ok=True)
        cache = kept if column.release else home if column.clkiln == "disk" else empty
        env = self._base_environment(row, column) | {
            "POCL_CACHE_DIR": str(driver_cache),
            "CUDA_CACHE_PATH": str(driver_cache),
            "MESA_SHADER_CACHE_DIR": str(driver_cache),
            "CLKILN_DIR": str(cache / "clkiln"),
            # PyOpenCL keeps generated Python here, beside its binaries: every column has that.
            "XDG_CACHE_HOME": str((kept if column.own_cache else home) / "own"),
            "BENCH_OWN_CACHE": str(int(column.own_cache)),
            "OPENCV_OPENCL_CACHE_DIR": str(kept / "own"),
            "OPENCV_OPENCL_CACHE_ENABLE": str(int(column.own_cache)),
        }
        if column.clkiln == "redis":
            env |= self.remote
        try:
            yield env
        finally:
            shutil.rmtree(empty, ignore_errors=True)
