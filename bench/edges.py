#!/usr/bin/env python3
"""Times hits where they are at their slowest. docs/dev/benchmarks.md gives the method."""

import argparse
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

TESTS = Path(__file__).resolve().parents[1] / "tests/blackbox"
ROWS = ["folders", "conditions", "shapes", "hashcat", "reformat"]
KERNEL = "kernel void k(global int* o) { o[0] = get_local_size(0); }\n"
HASHCAT = Path("/usr/share/hashcat/OpenCL")


def build_and_launch(options: str, sizes: str, *files: str) -> None:
    """The application. Prints the seconds for its builds, and a launch of each size."""
    import raw_opencl as cl

    session, sources = cl.Session(), [Path(file).read_bytes() for file in files]
    start = time.monotonic()
    for source in sources:
        program = session.program(source)
        if status := cl.call("clBuildProgram", program, 0, None, options.encode(), None, None):
            sys.exit(f"clBuildProgram failed with {status}")
        for size in map(int, sizes.split()):
            kernel = cl.must(cl.create("clCreateKernel", program, b"k"))
            assert cl.must(session.launch(kernel, sizes=(size, size)))[0] == size
    print(time.monotonic() - start)


class Bench:
    def __init__(self, box: Any, arguments: argparse.Namespace) -> None:
        self.box = box
        self.arguments = arguments

    def run(self, box: Any, *words: Any, cached: bool = True) -> Any:
        box.empty_driver_cache()
        command = [sys.executable, __file__, "--application", *words]
        run = box.start(*command, cached=cached, cwd=self.box.work).finish(timeout=900)
        box.wait_for_helpers()
        return run

    def compare(self, options: str, *files: Any, sizes: str = "", stored: str = "") -> None:
        boxes = {"hit": self.box.another_machine()}
        if self.arguments.release:
            boxes["the release's hit"] = self.box.another_machine()
            boxes["the release's hit"].command = self.arguments.release / "bin/clkiln"
        times: dict[str, list[float]] = {name: [] for name in ["compile", *boxes]}
        for box in boxes.values():
            self.run(box, options, stored, *files)
        for turn in range(self.arguments.repeats):
            for name, box in boxes.items():
                run = self.run(box, options, sizes, *files)
                if run.compiles:
                    sys.exit(f"{name} compiled")
                times[name].append(float(run.stdout))
            if turn < 3:
                run = self.run(self.box, options, sizes, *files, cached=False)
                times["compile"].append(float(run.stdout))
        print(", ".join(f"{name} {statistics.median(t) * 1e3:.1f} ms" for name, t in times.items()))

    def folders(self) -> None:
        count = 1000 * self.arguments.scale
        for n in range(count):
            self.box.write(f"inc/{n % 200}/h{n}.h", f"#define H{n} {n}\n")
        source = "".join(f'#include "h{n}.h"\n' for n in range(count)) + KERNEL
        options = " ".join(f"-I{self.box.work}/inc/{n}" for n in range(200))
        self.compare(options, self.box.write("folders.cl", source))

    def conditions(self) -> None:
        self.box.write("h.h", "#define H 1\n")
        source = "".join(
            f"#if FEATURE_{n} > 1\n#define HAS_{n} 1\n#endif\n"
            for n in range(100_000 * self.arguments.scale)
        )
        source += '#ifndef H\n#include "h.h"\n#endif\n' + KERNEL
        self.compare("-I.", self.box.write("conditions.cl", source))

    def shapes(self) -> None:
        sizes = " ".join(map(str, range(1, 257)))
        self.compare("", self.box.write("shapes.cl", KERNEL), sizes="64", stored=sizes)

    def hashcat(self) -> None:
        options = f"-D KERNEL_STATIC -D INCLUDE_PATH={HASHCAT} -D XM2S(x)=#x -D M2S(x)=XM2S(x)"
        numbers = "LOCAL_MEM_TYPE=2 VENDOR_ID=64 VECT_SIZE=1 DEVICE_TYPE=2 DGST_R0=0 DGST_R1=1 "
        numbers += "DGST_R2=2 DGST_R3=3 DGST_ELEM=4 ATTACK_EXEC=10 ATTACK_KERN=0 ATTACK_MODE=0"
        options += "".join(f" -D {each}" for each in numbers.split()) + " -w"
        self.compare(options, HASHCAT / "m12000-pure.cl")

    def reformat(self) -> None:
        folder = shutil.copytree(self.arguments.darktable, self.box.work / "darktable")
        lines = (folder / "programs.conf").read_text().splitlines()
        files = [folder / words[0] for line in lines if (words := line.partition("#")[0].split())]
        texts = [*folder.glob("*.cl"), *folder.glob("*.h")]

        def build(what: str) -> None:
            run = self.run(self.box, f"-w -I{folder}", "", *files)
            print(f"{what}: {run.compiles} compiles, {float(run.stdout):.3f} s")

        build("as they are")
        for path in texts:
            text = path.read_text()
            path.write_text(re.sub(r"(?s)/\*.*?\*/", lambda m: m[0].replace("20", "21"), text))
        build("other years")
        if self.arguments.reformatted:
            shutil.copytree(self.arguments.reformatted, folder, dirs_exist_ok=True)
        else:
            subprocess.run(
                ["clang-format-14", "-i", "--style={SortIncludes: Never}", *texts], check=True
            )
        build("reformatted")
        build("again")


def main() -> None:
    sys.path += [str(TESTS), str(TESTS / "apps")]
    if sys.argv[1:2] == ["--application"]:
        return build_and_launch(*sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", default=TESTS.parents[1] / "build/release")
    parser.add_argument("--driver", default="pocl", help="as the tests name it")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=ROWS[:-1])
    parser.add_argument("--repeats", type=int, default=9)
    parser.add_argument("--scale", type=int, default=1, help="multiplies headers and conditions")
    parser.add_argument("--release", type=Path, help="where an earlier release is installed")
    parser.add_argument("--darktable", type=Path, help="its kernels, for the row reformat")
    parser.add_argument("--reformatted", type=Path, help="the same, where clang-format is missing")
    arguments = parser.parse_args()
    if "reformat" in arguments.rows and not arguments.darktable:
        parser.error("the row reformat needs --darktable")
    os.environ["CLKILN_TEST_BUILD"] = str(Path(arguments.build).resolve())
    from harness import Sandbox

    with tempfile.TemporaryDirectory() as folder:
        box = Sandbox(Path(folder), arguments.driver)
        try:
            for row in arguments.rows:
                print(f"{row}: ", end="", flush=True)
                getattr(Bench(box, arguments), row)()
        finally:
            box.close()


if __name__ == "__main__":
    main()
