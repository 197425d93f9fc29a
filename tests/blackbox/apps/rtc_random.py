"""rtc_random.py LIBRARY SEED STEPS: changes headers, names and paths at random, in a new folder
"tree", and compiles after each change."""

import ctypes
import json
import os
import random
import shutil
import sys
from pathlib import Path

from rtc import compile_one

KERNEL = 'extern "C" __global__ void k(int* out) { *out = f(*out) + EXTRA; }\n'
FOLDERS = ["one", "two", "one/sub", "é", "."]
BODIES = [
    "return x + 1;",
    "return x + 2;",
    "int unused; return x;",
    "assert(x > 0); return x;",
    'printf("%s", __FILE__); return x;',
    "return sizeof(__FILE__) + __FILE__[1];",
    "static int calls; return ++calls;",
    'asm volatile("// nothing"); return x;',
]
ENDINGS = [
    "",
    "",
    '#include "more.h"',
    "#include <sub/more.h>",
    '#if __has_include("more.h")\n#define EXTRA 9\n#endif',
    '#include "../two/more.h"\n#include <more.h>',
]
MORE = [
    "#undef EXTRA\n#define EXTRA 3",
    "#pragma once\n#ifdef EXTRA\n#undef EXTRA\n#define EXTRA 4\n#else\n#define EXTRA 5\n#endif",
]
STARTS = [
    '#include "h.h"',
    "#include <h.h>",
    '#include "one/h.h"',
    "#include <.//h.h>",
    '#include "{tree}/two/h.h"',
    '#include "h.h"\nnamespace {{ __global__ void hidden() {{}} }}\n__device__ auto* p = hidden;',
    '#include "h.h"\n__global__ void checks(int x) {{ int idle; assert(x); }}',
    '#include "h.h"\nstatic __device__ int own; __global__ void sets() {{ ++own; }}',
]
MODES = [[], [], [], [], ["-lineinfo"], ["-G"], ["-dlto"], ["-rdc=true"]]


def header(chance):
    ending = chance.choice(ENDINGS)
    return f"{ending}\n__device__ inline int f(int x) {{ {chance.choice(BODIES)} }}\n"


def change_a_file(chance, texts):
    name = chance.choice(list(texts))
    path = Path(chance.choice(FOLDERS), name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.rmdir() if path.is_dir() and not path.is_symlink() else path.unlink(missing_ok=True)
    kind = chance.random()
    if kind < 0.7:
        path.write_text(chance.choice(texts[name]))
        os.utime(path, (0, chance.choice([1000, 1000, 2000])))
    elif kind < 0.8 and path.parent.name != "two":
        path.symlink_to(Path("two", name).absolute())
    elif kind < 0.85:
        path.mkdir()
        os.utime(path, (0, 0))


def spelling(chance, folder):
    whole = Path(folder).absolute()
    odd = [f"one/../{folder}", f".//{folder}", f"{whole.parent}//{whole.name}"]
    return chance.choice([folder, f"{folder}/", f"./{folder}", f"{whole}", *odd])


def report(rtc, job):
    """NVRTC 12 numbers the calls in PTX through a process's compiles, so each gets its own."""
    major = ctypes.c_int()
    rtc.nvrtcVersion(ctypes.byref(major), ctypes.byref(ctypes.c_int()))
    is_apart = major.value == 12
    if is_apart and (child := os.fork()):
        assert os.waitpid(child, 0)[1] == 0
        return
    print(json.dumps([job, compile_one(rtc, job)]), flush=True)
    if is_apart:
        os._exit(0)


def main(rtc, chance, steps):
    shutil.rmtree("tree", ignore_errors=True)
    for folder in FOLDERS:
        Path("tree", folder).mkdir(parents=True, exist_ok=True)
    tree = Path("tree").absolute()
    for _ in range(steps // 20):
        os.chdir(tree)
        texts = {"h.h": [header(chance), header(chance)], "more.h": MORE}
        for _ in range(16):
            change_a_file(chance, texts)
        start = chance.choice(STARTS).format(tree=tree)
        source = f"{start}\n#ifndef EXTRA\n#define EXTRA 0\n#endif\n{KERNEL}"
        mode = [chance.choice(["-arch=sm_80", "-arch=compute_80"]), *chance.choice(MODES)]
        headers = {"h.h": texts["h.h"][0]} if chance.random() < 0.15 else {}
        name, roots = "k.cu", ["one", "two"]
        for _ in range(20):
            kind = chance.random()
            if kind < 0.3:
                change_a_file(chance, texts)
            elif kind < 0.6:
                folder = spelling(chance, chance.choice([*FOLDERS, "absent"]))
                name = chance.choice(["", f"{folder}/"]) + chance.choice(
                    ["k.cu", "k.cu", "other.cu", "more.h"]
                )
            elif kind < 0.9:
                roots[chance.randrange(2)] = spelling(chance, chance.choice([*FOLDERS, "absent"]))
            else:
                os.chdir(tree / chance.choice([".", ".", "one"]))
            options = [*mode, *(f"-I{root}" for root in roots)]
            job = {"source": source, "name": name, "options": options, "headers": headers}
            report(rtc, job)


main(ctypes.CDLL(sys.argv[1]), random.Random(sys.argv[2]), int(sys.argv[3]))
