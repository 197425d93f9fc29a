#!/usr/bin/env python3
"""Times fetching and compiling ahead. docs/dev/benchmarks.md gives the method.

It takes its drivers and servers from the tests' harness, and counts the compiles that reach the
driver. Each figure is a median over rounds, and each round takes every side in turn.
"""

import argparse
import asyncio
import contextlib
import ctypes
import os
import shutil
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

DELAY = 0.04
ROWS = ["redis", "http", "compile", "unknown", "one-core", "warm"]
Side = Callable[[], float]


def build_in_turn(options: str, files: list[str]) -> None:
    """The application. Prints the seconds from the start of its first build to its last's end."""
    cl = ctypes.CDLL("libOpenCL.so.1")
    cl.clCreateContext.restype = cl.clCreateProgramWithSource.restype = ctypes.c_void_p
    platform, device = ctypes.c_void_p(), ctypes.c_void_p()
    cl.clGetPlatformIDs(1, ctypes.byref(platform), None)
    cl.clGetDeviceIDs(platform, ctypes.c_uint64(0xFFFFFFFF), 1, ctypes.byref(device), None)
    context = ctypes.c_void_p(cl.clCreateContext(None, 1, ctypes.byref(device), None, None, None))
    start = time.monotonic()
    for file in files:
        source = ctypes.byref(ctypes.c_char_p(Path(file).read_bytes()))
        program = ctypes.c_void_p(cl.clCreateProgramWithSource(context, 1, source, None, None))
        if status := cl.clBuildProgram(program, 0, None, options.encode(), None, None):
            sys.exit(f"{file}: clBuildProgram failed with {status}")
    print(time.monotonic() - start)


async def relay(port: int, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    """Opening a connection takes DELAY, and so does all that the client sends over it."""
    loop = asyncio.get_running_loop()
    is_open = loop.time() + DELAY
    replies, server = await asyncio.open_connection(writer.get_extra_info("sockname")[0], port)

    async def delay() -> None:
        due = is_open
        while data := await reader.read(1 << 18):
            due = max(loop.time() + DELAY, is_open + DELAY, due + 1e-6)
            loop.call_at(due, server.write, data)
        loop.call_at(due + 1e-6, server.close)

    async def answer() -> None:
        while data := await replies.read(1 << 18):
            writer.write(data)

    await asyncio.gather(delay(), answer(), return_exceptions=True)
    writer.close()


class Bench:
    def __init__(self, box: Any, arguments: argparse.Namespace) -> None:
        self.box = box
        self.repeats = arguments.repeats
        source = "kernel void fill(global int* out) {{ *out = {}; }}\n"
        self.small = ["", *(box.write(f"p{n}.cl", source.format(n)) for n in range(36))]
        self.chosen = self.small
        self.kept = arguments.keep
        if folder := arguments.darktable:
            lines = (folder / "programs.conf").read_text().splitlines()
            names = [words[0] for line in lines if (words := line.partition("#")[0].split())]
            folder = folder.resolve()
            self.chosen = [f"-w -I{folder}", *(folder / name for name in names)]

    def time(self, box: Any, programs: list[Any], compiles: int | None = None, **how: Any) -> float:
        box.empty_driver_cache()
        run = box.start(sys.executable, __file__, "--in-turn", *programs, **how).finish(timeout=900)
        box.wait_for_helpers()
        if compiles not in (None, run.compiles):
            sys.exit(f"the application compiled {run.compiles} programs, not {compiles}")
        return float(run.stdout)

    def medians(self, sides: dict[str, Side]) -> list[float]:
        times: dict[str, list[float]] = {name: [] for name in sides}
        for turn in range(self.repeats):
            for name in reversed(sides) if turn % 2 else sides:
                times[name].append(sides[name]())
        for name, each in times.items():
            print(f"  {name}: {statistics.median(each):.3f} s ({min(each):.3f} to {max(each):.3f})")
        return [statistics.median(each) for each in times.values()]

    def machine(self, programs: list[Any], *without: str) -> Any:
        """One whose cache has what a first run with `record` left, without some kinds of file."""
        name = f"{self.box.driver}-{'small' if programs is self.small else 'darktable'}"
        cache = (self.kept or self.box.root) / name
        if not cache.exists():
            first = self.box.another_machine()
            self.time(first, programs, env={"CLKILN_RECORD": "true"})
            shutil.copytree(first.cache, cache)
        box = self.box.another_machine()
        shutil.copytree(cache, box.cache, ignore=shutil.ignore_patterns(*without))
        return box

    def recorded(self, programs: list[Any]) -> Any:
        return self.machine(programs, "*.entry", "*.supplement")

    def remote(self, kind: str) -> None:
        from harness.fleet import Fleet

        programs, local = self.chosen, self.machine(self.chosen)
        with delayed_server(kind) as (near, far):
            fleet = Fleet(self.box, far)
            local.clkiln("push", f"--signing-key={fleet.key}", env={"CLKILN_REMOTE": near})
            disk, on, off = self.medians(
                {
                    "from disk": lambda: self.time(local, programs, 0),
                    "ahead": lambda: self.time(fleet.reader(), programs, 0),
                    "off": lambda: self.time(fleet.reader(CLKILN_AHEAD="false"), programs, 0),
                }
            )
        print(f"  round trips more than from disk: {(on - disk) / DELAY:.1f}", end="")
        print(f", and {(off - disk) / DELAY:.1f} with the setting off")

    def compile(self) -> None:
        programs = self.chosen
        plain, on = self.medians(
            {
                "no cache": lambda: self.time(self.box, programs, cached=False),
                "ahead": lambda: self.time(self.recorded(programs), programs),
            }
        )
        print(f"  {len(programs) - 1} programs build {plain / on:.2f} times faster")

    def cost(self, machine: Callable[[], Any], compiles: int, **how: Any) -> None:
        def side(setting: str) -> Side:
            env = {"CLKILN_AHEAD": setting}
            return lambda: self.time(machine(), self.small, compiles, env=env, **how)

        on, off = self.medians({"ahead": side("true"), "off": side("false")})
        print(f"  {on / off - 1:+.1%} against the setting off (target +3%)")

    def row(self, name: str) -> None:
        print(f"{name}:", flush=True)
        if name == "compile":
            self.compile()
        elif name == "unknown":
            self.cost(self.box.another_machine, 36)
        elif name == "one-core":
            core = {min(os.sched_getaffinity(0))}
            pinned = {"preexec_fn": lambda: os.sched_setaffinity(0, core)}
            self.cost(lambda: self.recorded(self.small), 36, **pinned)
        elif name == "warm":
            self.cost(lambda: self.machine(self.small), 0)
        else:
            self.remote(name)


@contextlib.contextmanager
def delayed_server(kind: str) -> Iterator[tuple[str, str]]:
    """Its URL, and the one that leads to it through a relay."""
    from harness import servers

    loop = asyncio.new_event_loop()
    with servers.redis() if kind == "redis" else servers.nginx() as server:
        relaying = loop.run_until_complete(
            asyncio.start_server(lambda *ends: relay(server.port, *ends), servers.LOOPBACK)
        )
        threading.Thread(target=loop.run_forever, daemon=True).start()
        url = "redis://:{}@{}:{}" if kind == "redis" else "http://{1}:{2}/open"
        near, far = (
            url.format(servers.ESCAPED_PASSWORD, servers.LOOPBACK, port)
            for port in (server.port, relaying.sockets[0].getsockname()[1])
        )
        yield near, far


def main() -> None:
    if sys.argv[1:2] == ["--in-turn"]:
        build_in_turn(sys.argv[2], sys.argv[3:])
        return
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", default="build/release", help="build folder, with the tests")
    parser.add_argument("--driver", default="intel", help="as the tests name it")
    parser.add_argument("--darktable", type=Path, help="its kernels folder; else small programs")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the first run's cache")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--repeats", type=int, default=5)
    arguments = parser.parse_args()
    os.environ["CLKILN_TEST_BUILD"] = arguments.build  # The harness reads it as it is imported.
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/blackbox"))
    from harness import Sandbox

    print(f"{arguments.driver}, {len(os.sched_getaffinity(0))} cores")
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.closing(Sandbox(Path(folder), arguments.driver)) as box,
    ):
        bench = Bench(box, arguments)
        for name in arguments.rows:
            bench.row(name)


if __name__ == "__main__":
    main()
