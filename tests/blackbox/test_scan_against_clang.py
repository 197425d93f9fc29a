"""On random programs, a key covers every file that Clang reads, whatever the driver defines."""

import os
import random
import re
import subprocess
from pathlib import Path

import pytest
from harness import require_program

pytestmark = pytest.mark.wide

SEEDS = os.environ.get("CLKILN_TEST_SEEDS", "1 2").split()
PROGRAMS = 50

DRIVERS = [
    ["-D__OPENCL_VERSION__=120"],
    ["-D__OPENCL_VERSION__=300", "-D__VENDOR__=2", "-DACME", "-DM_PI=3", "-Dlinux=1"],
    ["-D__OPENCL_VERSION__=200", "-D__VENDOR__=0", "-DACME=(-1)", "-DC=7u", "-DGUARD1"],
]
TOOLS = {
    "STR(x)": "#x",
    "XSTR(x)": "STR(x)",
    "CAT(a,b)": "a##b",
    "XCAT(a,b)": "CAT(a,b)",
    "PICK(a,b)": "b",
    "REST(a,...)": "__VA_ARGS__",
    "ANGLED(x)": "<x>",
}
OWN = ["A", "B", "C"]
NAMES = [*OWN, *OWN, "ACME", "__VENDOR__", "__OPENCL_VERSION__", "M_PI"]
NUMBERS = ["0", "0", "1", "1", "2", "3", "010", "0x10", "1u", "-1", "4294967296", "'a'"]
OPERATORS = [
    "&&",
    "&&",
    "||",
    "||",
    "==",
    "!=",
    "<",
    ">",
    "<=",
    ">=",
    "+",
    "-",
    "*",
    "&",
    "|",
    "^",
    "<<",
    ">>",
]
NOISE = [
    "int x; /* a\n#define A 0\n */",
    "// #undef B \\\n#undef A",
    'char* s = "/*";',
    "int y; /* \n */ #undef A",
    "/* \n */ #undef B",
    "#define Z /* a\n#undef C\n*/ 1",
    "#pragma unknown // */",
    "#if 0\ndon't\n#endif",
]
RARE_NOISE = [
    '#pragma push_macro("A")\n#undef A\n#pragma pop_macro("A")',
    "#warning /*\n#undef A\n// */",
    "??=undef A",
]


class Program:
    """Each include names a file of its own, so that no branch can be lost unnoticed."""

    def __init__(self, folder, dice):
        self.folder, self.dice = folder, dice
        self.files = 0
        self.finished = []
        (folder / "inc/sub").mkdir(parents=True)
        options = [f"-D{name}={dice.choice(NUMBERS[:-1])}" for name in "AB" if dice.random() < 0.7]
        tools = []
        for name, body in TOOLS.items():
            if dice.random() < 0.5:
                options.append(f"-D{name}={body}")
            else:
                tools.append(f"#define {name} {body}")
        self.options = [*options, "-DDIR=sub", "-Iinc"]
        (folder / "main.cl").write_text("\n".join([*tools, self.block(3, 8)]) + "\n")

    def pick(self, *makers):
        return self.dice.choice(makers)()

    def expression(self, depth=2):
        def inner():
            return self.expression(depth - 1)

        name = self.dice.choice(NAMES)
        if depth == 0 or self.dice.random() < 0.3:
            number = self.dice.choice(NUMBERS)
            return self.dice.choice([name, name, number, f"defined {name}", f"!defined({name})"])
        return self.pick(
            *[lambda: f"{inner()} {self.dice.choice(OPERATORS)} {inner()}"] * 3,
            lambda: f"{self.dice.choice('!-~ ')}({inner()})",
            lambda: f"({inner()} ? {inner()} : {inner()})",
            lambda: f"PICK({self.dice.choice(NAMES)}, {name})",
        )

    def new_file(self, depth, stem=None):
        """Writes inc/sub/STEM.h."""
        self.files += 1
        stem = stem or f"f{self.files}"
        text = self.block(depth - 1, 3) if depth > 0 and self.dice.random() < 0.5 else ""
        guard = f"GUARD{len(self.finished)}"
        guarded = f"#ifndef {guard}\n#define {guard}\n{text}\n#endif"
        text = self.dice.choice([text, guarded, f"#pragma once\n{text}"])
        (self.folder / f"inc/sub/{stem}.h").write_text(text + "\n")
        self.finished.append(stem)
        return stem

    def operand(self, depth):
        again = self.finished and self.dice.random() < 0.25
        stem = self.dice.choice(self.finished) if again else self.new_file(depth)
        forms = [f'"sub/{stem}.h"', f"<sub/{stem}.h>"] * 2 + [
            f"XSTR(DIR/{stem}.h)",
            f"ANGLED(DIR/{stem}.h)",
            f"XSTR(sub/CAT({stem[0]}, {stem[1:]}).h)",
            f'REST(0, "sub/{stem}.h")',
            f"PICK(, STR( sub/{stem}.h ))",
        ]
        return self.dice.choice(forms)

    def chosen_by_value(self):
        """The value of a macro is part of the name; now and then, that of a driver's macro."""
        stem = f"v{self.files}_"
        name = self.dice.choice(["V"] * 12 + ["__VENDOR__", "linux"])
        for value in ["0", "1", "2", name]:
            self.new_file(0, stem + value)
        return f"#include XSTR(DIR/XCAT({stem}, {name}).h)"

    def conditional(self, depth):
        name = self.dice.choice(NAMES)
        head = self.dice.choice([f"ifdef {name}", f"ifndef {name}", f"if {self.expression()}"])
        heads = [head] + [f"elif {self.expression()}" for _ in range(self.dice.randrange(3))]
        heads += ["else"] * self.dice.randrange(2)
        parts = [
            f"#{head}\n#include {self.operand(0)}\n{self.block(depth - 1, 2)}" for head in heads
        ]
        return "\n".join([*parts, "#endif"])

    def statement(self, depth):
        own, header = self.dice.choice(OWN), self.dice.choice(["H1", "H2"])
        value = self.dice.choice([*NUMBERS, "1 || 1", "B + 1", "ACME"])
        return self.pick(
            *[lambda: self.conditional(depth)] * (4 if depth > 0 else 0),
            *[lambda: f"#undef {own}\n#define {own} {value}"] * 2,
            lambda: f"#undef {own}",
            lambda: f"#undef V\n#define V {self.dice.randrange(3)}",
            lambda: f"#{self.dice.choice(['include'] * 4 + ['import'])} {self.operand(depth)}",
            lambda: f"#undef {header}\n#define {header} {self.leaf()}",
            lambda: f"#ifdef {header}\n#include {header}\n#endif",
            self.chosen_by_value,
            lambda: self.dice.choice(RARE_NOISE if self.dice.random() < 0.03 else NOISE),
        )

    def leaf(self):
        stem = self.new_file(0)
        return self.dice.choice([f'"sub/{stem}.h"', f"XSTR(DIR/{stem}.h)"])

    def block(self, depth, most):
        text = "\n".join(self.statement(depth) for _ in range(self.dice.randint(most // 2, most)))
        return text.replace("\n#", "\n #").replace("#inc", "# inc")  # The fake driver skips these.

    def read_by_clang(self, macros):
        """None if Clang fails, since no entry is made then."""
        command = [require_program("clang"), "-x", "cl", "-cl-no-stdinc", "-w", "-M", "-Ulinux"]
        command += [*macros, *self.options, "main.cl"]
        run = subprocess.run(command, cwd=self.folder, capture_output=True, text=True)
        return set(re.findall(r"\w+\.h", run.stdout)) if run.returncode == 0 else None


@pytest.mark.parametrize("seed", SEEDS)
def test_key_covers_every_file_that_clang_reads(box, seed):
    dice = random.Random(seed)
    programs = [Program(box.work / str(number), dice) for number in range(PROGRAMS)]
    steps = ["launch=0"]
    for program in programs:
        steps += [f"chdir={program.folder}", f"options={' '.join(program.options)}"]
        steps += ["build=main.cl"]
    box.probe(*steps)
    builds = box.clkiln("explain", "--all", "--json").json()["builds"]

    compared = narrowed = 0
    for program, build in zip(programs, builds, strict=True):
        if build["outcome"] == "bypass":
            assert build["cause"] == "computed-include", program.folder
            continue
        fields = box.clkiln("show", "--json", build["key"]).json()["fields"]
        covered = {Path(field["label"]).name for field in fields if field["name"] == "header"}
        lists = [files for files in map(program.read_by_clang, DRIVERS) if files is not None]
        assert set().union(*lists) <= covered, program.folder
        compared += bool(lists)
        narrowed += len(covered) < program.files
    assert compared > 0.6 * PROGRAMS
    assert narrowed > 0.3 * PROGRAMS


def test_every_macro_of_clang_and_pocl_is_known_as_a_drivers(box):
    names = set()
    for target in ["x86_64-linux-gnu", "i386-linux-gnu", "spir64", "nvptx64", "amdgcn-amd-amdhsa"]:
        command = [require_program("clang"), "-x", "cl", "-cl-std=CL2.0", "-target", target]
        listed = subprocess.check_output(
            [*command, "-nogpulib", "-dM", "-E", os.devnull], text=True
        )
        names.update(re.findall(r"^#define (\w+)", listed, re.M))
    for header in Path("/usr/share/pocl/include").glob("*.h"):
        names.update(re.findall(r"^\s*#\s*define\s+(\w+)", header.read_text(), re.M))
    names = sorted(name for name in names if not name.startswith("_"))
    assert {"M_PI", "POCL_H", "max"} <= set(names)

    for name in [*names, "ordinary"]:
        box.write(f"{name}.cl", f"#define S(x) #x\n#define X(x) S(x)\n# include X({name})\n")
    box.probe("launch=0", *(f"build={name}.cl" for name in [*names, "ordinary"]))
    assert (box.stats()["bypassed"], box.stats()["misses"]) == (len(names), 1)
