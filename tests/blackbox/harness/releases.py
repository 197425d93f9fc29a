"""What each release stored, as samples in tests/samples/releases. To add a release's:

cd tests/blackbox && python3 -m harness.releases PREFIX COMMIT SCRATCH

PREFIX is where it is installed. The samples hold the path of SCRATCH, a new folder.
"""

import json
import shutil
import sys
from pathlib import Path

from .drivers import POSE_AS_POCL
from .locations import PROBE, REPOSITORY, SUPPORT
from .runs import Run
from .sandbox import Sandbox, kernel

SAMPLES = REPOSITORY / "tests/samples/releases"
# Seven builds, two compiles and a link.
PROGRAMS = 10
SETTINGS = {
    "dir": "/srv/my kiln",
    "max_size": "1.5G",
    "mode": "read-only",
    "namespace": 'an "odd" näme',
    "build_options": "-DA=1 -cl-mad-enable",
    "record": "yes",
    "remote": "file:///srv/one?read-only file:///srv/two?timeout=3s",
    "trust_remote": "on",
    "machine_code": "off",
    "capture_delay": "250ms",
    "helper_timeout": "2h",
    "lease_timeout": "7",
} | {
    name: f"/srv/{name}"
    for name in ["base_dir", "log", "dump", "signing_key", "trusted_keys", "helper"]
}


def build_all(machine: Sandbox, probe: Path = PROBE, **how: object) -> Run:
    """Programs that one release or another has scanned, or keyed, otherwise than today's does."""
    machine.write("inc/outer.h", '#include "inner.h"\n')
    machine.write("inc/inner.h", "#define VALUE (10 * N)\n")
    machine.write("inc/host.h", "int host;\n")
    dead_branch = '#ifndef __OPENCL_VERSION__\n #include "host.h"\n#endif'
    endings = {"included": "", "dead": dead_branch, "comment": '// #include "host.h" __FILE__'}
    for name, ending in endings.items():
        machine.write(f"{name}.cl", kernel("VALUE", f"#include <outer.h>\n{ending}"))
    machine.write("guarded.cl", kernel("VALUE", "#ifndef VALUE\n#include <outer.h>\n#endif"))
    marker = f"\n\n__constant int pyopencl_defeat_cache_{'a' * 32} = 0;"
    machine.write("marked.cl", kernel() + marker)
    machine.write("caller.cl", kernel("value()", "uint value(void);"))
    machine.write("callee.cl", '#include "inc/inner.h"\nuint value(void) { return VALUE + 1; }\n')

    steps = ["null-options", "build=kernel.cl", "build=marked.cl", "options=-I inc -DN=1"]
    steps += [f"build={name}.cl" for name in [*endings, "guarded"]]
    steps += ["options=-I . -DN=2", "link=caller.cl,callee.cl"]
    steps += [f"options=-I {machine.work}/inc -DN=3", "build=included.cl"]
    return machine.run(probe, *steps, **how)


def reports(machine: Sandbox) -> dict[str, object]:
    """Without what depends on where and when they are made, and sentences, which may change."""

    def steady(value: object) -> object:
        if isinstance(value, dict):
            varying = {"dir", "last_used", "findings", "advice"}
            return {name: steady(item) for name, item in value.items() if name not in varying}
        return [steady(item) for item in value] if isinstance(value, list) else value

    def ask(*words: str) -> object:
        return steady(machine.clkiln(*words, "--json").json())

    return {
        "stats": ask("stats"),
        "show": ask("show", machine.entries()[0].stem),
        "list": sorted(ask("list"), key=lambda entry: entry["key"]),
        "explain": ask("explain", "--all"),
    }


def write_samples(prefix: Path, samples: Path, scratch: Path) -> None:
    box = Sandbox(scratch)
    box.command = shutil.copytree(prefix, scratch / "release", symlinks=True) / "bin/clkiln"
    probe = Path(shutil.copy(PROBE, scratch))
    driver = shutil.copy(SUPPORT / "libfake_driver.so", scratch)
    (scratch / "vendors/driver.icd").write_text(f"{driver}\n")
    box.env.update(OPENCL_LAYERS=None, PATH="/usr/bin:/bin", CLKILN_BASE_DIR=box.work)
    kept = scratch / "kept"
    (kept / "remote").mkdir(parents=True)

    box.clkiln("keygen", kept / "fleet.key")
    box.env.update(CLKILN_REMOTE=f"file://{kept}/remote", CLKILN_SIGNING_KEY=kept / "fleet.key")
    build_all(box, probe, env={"CLKILN_RECORD": 1})
    build_all(box, probe)
    box.clkiln("export", "--recordings", kept / "bundle")
    box.wait_for_helpers()
    (kept / "reports.json").write_text(json.dumps(reports(box), separators=(",", ":")) + "\n")
    shutil.copytree(box.cache, kept / "cache")

    shutil.rmtree(box.cache)
    no_helper = {**POSE_AS_POCL, "CLKILN_HELPER": "/bin/true"}
    box.run(probe, "link=caller.cl,callee.cl", flags=["--no-wait"], env=no_helper)
    shutil.copytree(box.cache / "v1/pending", kept / "pending")

    box.env = {"CLKILN_CONFIG": kept / "config.toml", "HOME": box.home}
    for name, value in SETTINGS.items():
        box.clkiln("config", f"{name}={value}")
    values = {name: item["value"] for name, item in box.clkiln("config", "--json").json().items()}
    (kept / "config.json").write_text(json.dumps(values, indent=1) + "\n")
    box.close()
    shutil.copytree(kept, samples)


if __name__ == "__main__":
    write_samples(Path(sys.argv[1]), SAMPLES / sys.argv[2][:7], Path(sys.argv[3]))
