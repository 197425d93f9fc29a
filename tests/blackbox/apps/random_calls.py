"""Makes a seeded, random sequence of program and kernel calls, and prints what each one showed.

    random_calls.py SEED STEPS [sub-devices]

The last line counts the calls that failed or that docs/bypasses.md excuses. Only those may
reach the compiler on a warm cache.
"""

import ctypes
import json
import random
import sys
import time
from dataclasses import dataclass, field

import observe
import raw_opencl as cl
import spirv

WHOLE = b"""#warning mind the gap
#ifndef N
#define N 1
#endif
kernel void second(global int* out) { out[get_global_id(0)] = 20 + N; }
kernel __attribute__((reqd_work_group_size(4, 1, 1))) __attribute__((vec_type_hint(int)))
void first(global int* restrict out) { local int l[4]; l[0] = N; barrier(1); out[1] = l[0]; }
kernel void third(global const float* in, local volatile uint* scratch, short n) {}
"""
CALLER = b"""#include "part.h"
kernel __attribute__((work_group_size_hint(4, 1, 1))) void first(global int* out) { *out = part(); }
"""
CALLEE = b"int part(void) { return 5; }\n"
HEADER = b"int part(void);\n"
BROKEN = b"kernel void first(global int* out) { oops }\n"
COUNTING = b"""global int launches = 0;
kernel void first(global int* out) { if (get_global_id(0) == 0) *out = ++launches; }
"""

OPTIONS = [None, b"-D N=2  -cl-kernel-arg-info"]
BAD_OPTIONS = b"-no-such-option"
BAD_CALLBACK = (None, 5)


@dataclass(eq=False)
class Program:
    handle: int
    source: bytes | None  # None for the result of a link.
    references: int = 1
    runs_on: list[int] = field(default_factory=list)
    object_for: list[int] = field(default_factory=list)
    # After a failure or a compile, a driver may still show some of the build before, which a hit
    # never gave it.
    text_is_comparable: bool = True
    calls: list[str] = field(default_factory=list)  # One for each device of each call so far.
    is_cacheable: bool = True


@dataclass(eq=False)
class Kernel:
    handle: int
    program: Program
    references: int = 1


class Walk:
    def __init__(self, seed, session):
        self.random = random.Random(seed)
        self.session = session
        self.programs = []
        self.kernels = []
        self.uncacheable = 0
        self.notices = []
        self.notify = cl.NOTIFY(self.on_notice)
        self.header = session.program(HEADER)
        name = session.platform_name
        self.is_pocl = b"Portable" in name
        self.is_intel_gpu = b"Graphics" in name
        self.is_amd = b"AMD" in name
        self.is_rusticl = b"rusticl" in name
        self.keeps_one_build = self.is_pocl or self.is_amd
        self.sources = [WHOLE, WHOLE, WHOLE, CALLER, CALLEE, BROKEN]
        if b"Intel" in name:
            self.sources += [COUNTING, spirv.module(), spirv.module()]

    def on_notice(self, handle, _):
        self.notices.append(handle and observe.program(self.session, handle, False))

    def chance(self, probability):
        return self.random.random() < probability

    def callback(self):
        """Now and then an invalid one."""
        if self.is_rusticl:  # It would build in a thread, and what the next calls see is a race.
            return None, None
        return self.random.choices([(None, None), (self.notify, 5), BAD_CALLBACK], [12, 6, 1])[0]

    def device_list(self):
        """(count, list, the devices meant), now and then with a count that does not fit."""
        everyone = self.session.devices
        if self.chance(0.04):
            return 1, None, []
        if self.chance(0.5):
            return 0, None, everyone
        chosen = self.random.sample(everyone, self.random.randint(1, len(everyone)))
        return len(chosen), cl.words(chosen), chosen

    def succeeded(self, code, handle, devices, executable):
        if self.is_rusticl:  # Its compiler's thread lets go of the programs a moment later.
            time.sleep(0.1)
        statuses = [cl.query("clGetProgramBuildInfo", handle, d, cl.BUILD_STATUS) for d in devices]
        fine = code == 0 and all(status == (0, bytes(4)) for status in statuses)
        names = observe.kernel_names(self.session, handle) if fine else None
        if not fine or (self.is_pocl and executable and names == (0, b"\0")):
            # For twin devices a compile is first tried on one of them.
            self.uncacheable += 2 if len(devices) > 1 and not self.keeps_one_build else 1
        return fine

    def create(self, source=None):
        source = source or self.random.choice(self.sources)
        if source == spirv.module():
            by_extension = cl.extension(self.session.platform, b"clCreateProgramWithILKHR")
            function = self.random.choice(["clCreateProgramWithIL", by_extension])
            handle = cl.must(cl.create(function, self.session.context, source, len(source)))
        else:
            cut = self.random.randrange(1, len(source))
            handle = self.session.program(source[:cut], source[cut:])
        self.programs.append(Program(handle, source))
        return self.programs[-1]

    def translate(self, program, compile_only, devices=None):
        if program.source is None:
            return None
        if self.is_amd and not compile_only and any(k.program is program for k in self.kernels):
            return None  # The driver would free what those kernels still use.
        count, pointer, meant = devices or self.device_list()
        options = BAD_OPTIONS if self.chance(0.04) else self.random.choice(OPTIONS)
        if program.source == COUNTING:
            options = b"-cl-std=CL2.0"
        headers = (1, cl.words([self.header]), cl.strings([b"part.h"])) if compile_only else ()
        name = "clCompileProgram" if compile_only else "clBuildProgram"
        callback = self.callback()
        code = cl.call(name, program.handle, count, pointer, options, *headers, *callback)
        if code == 0 and (not meant or callback == BAD_CALLBACK):  # The driver let it pass.
            self.uncacheable += 1 + len(program.calls)
            program.calls.append("unusual")
            program.is_cacheable = False
        fine = self.succeeded(code, program.handle, meant, not compile_only)
        if self.is_amd:
            self.note_amds_history(program, compile_only, code)
        if code in (cl.INVALID_VALUE, cl.INVALID_OPERATION):
            return code
        had_code = bool(program.runs_on or program.object_for)
        for held in (program.runs_on, program.object_for):
            held[:] = [] if self.keeps_one_build else [d for d in held if d not in meant]
        if fine:
            (program.object_for if compile_only else program.runs_on).extend(meant)
        if self.is_intel_gpu and compile_only and program.source == COUNTING:
            self.uncacheable += 1
            program.is_cacheable = False
        shows_earlier_build = had_code and not (fine and (self.is_pocl or not compile_only))
        program.text_is_comparable &= self.is_amd or not shows_earlier_build
        self.note_history(program, [name if fine else "failure"] * len(meant))
        return [name, code, self.inspect_program(program)]

    def note_amds_history(self, program, compile_only, code):
        """A second compile goes to the driver, after the call before it, unless it is refused for
        the program's references. So does all that follows such a compile, or a failure."""
        if compile_only and program.calls and program.is_cacheable and code != cl.INVALID_OPERATION:
            self.uncacheable += 1
            program.is_cacheable = False
        self.uncacheable += code == 0 and not program.is_cacheable
        program.is_cacheable &= code in (0, cl.INVALID_VALUE, cl.INVALID_OPERATION)

    def note_history(self, program, calls):
        """Except on PoCL and AMD, a second call is cached only if all are builds, and on Intel's
        GPU driver never. Any other goes to the driver, and so do those before it."""
        only_builds = set(program.calls + calls) == {"clBuildProgram"} and not self.is_intel_gpu
        if program.calls and not only_builds and not self.keeps_one_build:
            self.uncacheable += 1 + len(program.calls) * program.is_cacheable
            program.is_cacheable = False
        program.calls += calls

    def build(self, program):
        return self.translate(program, compile_only=False)

    def compile(self, program):
        return self.translate(program, compile_only=True)

    def link(self):
        devices = count, pointer, meant = self.device_list()
        if not meant:
            return None
        objects = [p for p in self.programs if p.object_for == meant]
        if objects and self.chance(0.5):
            inputs = self.random.sample(objects, min(len(objects), self.random.randint(1, 2)))
        else:
            inputs = [self.create(CALLER), self.create(CALLEE)]
            for program in inputs:
                self.translate(program, True, devices)
            if any(program.object_for != meant for program in inputs):
                return None
        library = self.chance(0.3)
        code, handle = cl.create(
            "clLinkProgram",
            self.session.context,
            count,
            pointer,
            b"-create-library" if library else None,
            len(inputs),
            cl.words([program.handle for program in inputs]),
            *self.callback(),
        )
        fine = self.succeeded(code, handle, meant if handle else [], not library)
        if self.is_amd and not (fine and all(p.is_cacheable for p in inputs)):
            # A compile and a link give each input that has hit its options back.
            self.uncacheable += 2 * sum(p.is_cacheable for p in inputs)
        if not handle:
            return code
        program = Program(handle, None, is_cacheable=all(p.is_cacheable for p in inputs))
        program.is_cacheable &= not (library and self.is_rusticl)
        self.uncacheable += not program.is_cacheable
        self.programs.append(program)
        if fine:
            (program.object_for if library else program.runs_on).extend(meant)
        return [code, self.inspect_program(program), self.make_kernel(program)]

    def set_constant(self, program):
        if program.source != spirv.module():
            return None
        value = ctypes.c_uint32(self.random.choice([1, 2]))
        which = self.random.choices([spirv.CONSTANT_ID, 99], [5, 1])[0]
        name = "clSetProgramSpecializationConstant"
        code = cl.call(name, program.handle, which, 4, ctypes.byref(value))
        return [code, self.build(program), self.make_kernel(program)]

    def inspect_program(self, program):
        return observe.program(self.session, program.handle, program.text_is_comparable)

    def export(self, program):
        if not program.runs_on and not program.object_for:
            return None
        code, binaries = observe.binaries(program.handle)
        return [code, [any(binary) for binary in binaries]]

    def retain_program(self, program):
        program.references += 1
        return cl.call("clRetainProgram", program.handle)

    def release_program(self, program):
        program.references -= 1
        if program.references == 0:
            self.programs.remove(program)
        return cl.call("clReleaseProgram", program.handle)

    def adopt(self, handle, program):
        self.kernels.append(Kernel(handle, program))
        return [self.inspect_kernel(self.kernels[-1]), self.launch(self.kernels[-1])]

    def make_kernel(self, program):
        name = self.random.choices([b"first", b"second", b"missing", None], [12, 3, 1, 1])[0]
        code, handle = cl.create("clCreateKernel", program.handle, name)
        return code or self.adopt(handle, program)

    def make_all_kernels(self, program):
        if not self.is_pocl and set(program.runs_on) != set(self.session.devices):
            return None  # Intel's driver crashes, and so does AMD's.
        code, handles = cl.listed("clCreateKernelsInProgram", program.handle)
        seen = [observe.kernel(self.session, h, program.handle, program.runs_on) for h in handles]
        for handle in handles:
            cl.call("clReleaseKernel", handle)
        return [code, seen]

    def clone(self, kernel):
        code, handle = cl.create("clCloneKernel", kernel.handle)
        return code or self.adopt(handle, kernel.program)

    def inspect_kernel(self, kernel):
        program = kernel.program
        return observe.kernel(self.session, kernel.handle, program.handle, program.runs_on)

    def launch(self, kernel):
        if not kernel.program.runs_on:
            return None
        before = self.holds_on(kernel)
        outcome = self.session.launch(kernel.handle, self.random.choice(kernel.program.runs_on))
        # A driver's thread may let go of a finished command a moment later.
        deadline = time.monotonic() + 10
        while self.holds_on(kernel) != before and time.monotonic() < deadline:
            time.sleep(0.001)
        return outcome

    def holds_on(self, kernel):
        count = observe.references("clGetKernelInfo", kernel.handle, cl.KERNEL_REFERENCE_COUNT)
        return count, self.context_references()

    def retain_kernel(self, kernel):
        kernel.references += 1
        return cl.call("clRetainKernel", kernel.handle)

    def release_kernel(self, kernel):
        kernel.references -= 1
        if kernel.references == 0:
            self.kernels.remove(kernel)
        return cl.call("clReleaseKernel", kernel.handle)

    def context_references(self):
        context = self.session.context
        return observe.references("clGetContextInfo", context, cl.CONTEXT_REFERENCE_COUNT)

    def start_afresh(self):
        return self.build(self.create())

    def step(self):
        # Each action, what it acts on, and its weight.
        actions = [(self.start_afresh, None, 4), (self.link, None, 2)]
        if self.programs:
            weights = {
                self.build: 5,
                self.compile: 2,
                self.set_constant: 4,
                self.inspect_program: 2,
                self.export: 1,
                self.retain_program: 1,
                self.release_program: 9,
                self.make_kernel: 4,
                self.make_all_kernels: 2,
            }
            actions += [(action, self.programs, weight) for action, weight in weights.items()]
        if self.kernels:
            weights = {
                self.clone: 1,
                self.inspect_kernel: 1,
                self.launch: 2,
                self.retain_kernel: 1,
                self.release_kernel: 7,
            }
            actions += [(action, self.kernels, weight) for action, weight in weights.items()]
        action, among, _ = self.random.choices(actions, [weight for *_, weight in actions])[0]
        seen = action(self.random.choice(among)) if among else action()
        notices, self.notices = self.notices, []
        return [action.__name__, seen, notices, self.context_references()]

    def release_everything(self):
        while self.programs:
            self.release_program(self.programs[0])
        while self.kernels:
            self.release_kernel(self.kernels[0])
        return self.context_references()


def main():
    walk = Walk(int(sys.argv[1]), cl.Session(sub_devices="sub-devices" in sys.argv))
    for _ in range(int(sys.argv[2])):
        print(json.dumps(walk.step()), flush=True)
    print(json.dumps({"context": walk.release_everything(), "uncacheable": walk.uncacheable}))


if __name__ == "__main__":
    main()
