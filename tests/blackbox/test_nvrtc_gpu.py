"""Real clients of NVRTC on a GPU, in the Python that runs these tests."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest
from harness import REPOSITORY, Missing, nvrtc
from harness.fleet import Fleet, remove_entries

pytestmark = [pytest.mark.wide, pytest.mark.gpu]

CUDA_CORE = """
import cupy
from cuda.core import Device, LaunchConfig, Program, ProgramOptions, launch
device = Device()
device.set_current()
source = "template <int N> __global__ void fill(int* out) { out[threadIdx.x] = N; }"
program = Program(source, "c++", ProgramOptions(arch=f"sm_{device.arch}"))
kernel = program.compile("cubin", name_expressions=["fill<6>"]).get_kernel("fill<6>")
out = cupy.empty(4, cupy.int32)
launch(device.default_stream, LaunchConfig(grid=1, block=4), kernel, out.data.ptr)
device.sync()
print(out.get())
"""
ATTENTION = """
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
x = torch.linspace(0, 1, 4 * 256 * 64, device="cuda").reshape(1, 4, 256, 64).half()
with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
    print(torch.nn.functional.scaled_dot_product_attention(x, x, x).float().sum().item())
"""
SCRIPTS = {
    "cupy": (REPOSITORY / "bench/apps/cupy_app.py").read_text(),
    "torch": (REPOSITORY / "bench/apps/torch_app.py").read_text(),
    "cuda": CUDA_CORE,
}


def python(machine, module, code, **how):
    if not Path("/dev/nvidiactl").exists() or importlib.util.find_spec(module) is None:
        raise Missing(f"this test needs an NVIDIA GPU and the module {module}")
    machine.env |= {name: os.environ.get(name) for name in ["LD_LIBRARY_PATH", "CUDA_HOME"]}
    machine.env["PYTHONPATH"] = REPOSITORY / "python"
    machine.env["PATH"] = f"{machine.command.parent}:{os.environ['PATH']}"
    return nvrtc.run(machine, sys.executable, "-Bc", code, **how)


@pytest.mark.parametrize("module", SCRIPTS)
def test_new_machine_with_a_signed_remote_compiles_nothing(box, module):
    (box.root / "remote").mkdir()
    fleet, code = Fleet(box, f"file://{box.root}/remote"), SCRIPTS[module]
    runs = [
        python(box, module, code, cached=False),
        python(fleet.writer(), module, code),
        python(fleet.reader(), module, code),
        python(
            fleet.reader(), module, f"import clkiln; assert clkiln.enable()\n{code}", cached=False
        ),
    ]
    assert len({each.run.stdout for each in runs}) == 1
    assert [each.compiles > 0 for each in runs] == [True, True, False, False]


@pytest.mark.parametrize("module", ["cupy", "torch"])
def test_process_that_sees_no_gpu_warms_what_a_gpu_host_has_recorded(box, module):
    fleet, code = Fleet(box, f"file://{box.root}/remote"), SCRIPTS[module]
    cold = python(fleet.writer(CLKILN_RECORD=1, CLKILN_SHARE_RECORDINGS=1), module, code)
    remove_entries(box.root / "remote")
    warming = "import subprocess; subprocess.run(['clkiln', 'warm'], check=True)"
    python(fleet.writer(CUDA_VISIBLE_DEVICES=""), module, warming, cached=False)
    warm = python(fleet.reader(), module, code)
    assert (cold.compiles > 0, warm.compiles, warm.run.stdout) == (True, 0, cold.run.stdout)


def test_miss_that_nvrtc_s_own_cache_could_serve_is_observed_in_full(box):
    code = f"""import cupy
source = '#include <h.h>\\nextern "C" __global__ void k(int* out) {{ *out = VALUE; }}'
out = cupy.empty(1, cupy.int32)
cupy.RawKernel(source, "k", options=("-I{box.work}",))((1,), (1,), (out,))
print(out.get()[0])"""
    box.env["CUPY_CACHE_IN_MEMORY"] = "1"  # Then the program's name is the same each time.
    results = []
    for value, cached in [(1, False), (1, False), (1, True), (2, True), (1, True)]:
        box.write("h.h", f"#define VALUE {value}\n")
        run = python(box, "cupy", code, cached=cached)
        results.append((int(run.run.stdout), run.compiles > 0))
    assert results[2:] == [(1, True), (2, True), (1, False)]


def test_cudnn_s_private_compiles_pass_untouched(box):
    plain, cached = (
        python(machine, "torch", ATTENTION, cached=each)
        for machine, each in [(box.another_machine(), False), (box, True)]
    )
    assert (cached.run.stdout, cached.compiles) == (plain.run.stdout, plain.compiles)
    assert box.entries() == []
