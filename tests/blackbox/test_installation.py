"""What the built and installed files are made of."""

import re
import subprocess
from pathlib import Path

from harness import BUILD, LAYER, POSE_AS_POCL, PROBE, require_program


def output(program, *arguments):
    return subprocess.check_output([require_program(program), *arguments], text=True)


def test_layer_exports_only_layer_entry_points():
    symbols = output("nm", "--dynamic", "--defined-only", "--format=just-symbols", LAYER).split()
    assert set(symbols) == {
        "clGetLayerInfo",
        "clInitLayer",
        "clInitLayerWithProperties",
        "clDeinitLayer",
    }


def test_layer_needs_only_libc_and_libm():
    needed = re.findall(r"\(NEEDED\).*\[(.+)\]", output("readelf", "--dynamic", LAYER))
    # The dynamic linker is part of libc.
    assert {name for name in needed if not name.startswith("ld-linux")} - {"libm.so.6"} == {
        "libc.so.6"
    }


def test_moved_installation_uses_its_own_layer_and_helper(box):
    output("cmake", "--install", BUILD, "--prefix", box.root / "first")
    prefix = (box.root / "first").rename(box.root / "moved é here")
    box.command = prefix / "bin/clkiln"
    box.env.update(POSE_AS_POCL)

    # With `env`, no `run` is there to do the capture: the layer must find the helper itself.
    gate = box.gate()
    script = 'eval "$("$0" env)" && echo "$OPENCL_LAYERS" >&2 && exec "$@"'
    command = ["sh", "-c", script, box.command, PROBE, "build=kernel.cl"]
    cold = box.run(*command, cached=False, env={"FAKECL_ON_EXPORT": f"gate:{gate}"})
    assert f":{prefix}/" in cold.stderr
    gate.wait()
    [capturer] = {call.pid for call in cold.calls if call.name == "export"}
    assert Path(f"/proc/{capturer}/exe").readlink() == box.command
    gate.open()
    box.clkiln("flush")
    assert box.probe().compiles == 0
