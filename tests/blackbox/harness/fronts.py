"""One application for each compiler, for the tests that hold for both."""

from typing import Any

from . import nvrtc
from .locations import PROBE
from .runs import Run
from .sandbox import Sandbox, Word, kernel


class OpenCL:
    application = "probe"

    def command(self, box: Sandbox, programs: int = 1, value: int = 1) -> list[Word]:
        """Builds so many programs, which read `value` from inc/h.h."""
        box.write("inc/h.h", f"#define VALUE {value}\n")
        box.write("kernel.cl", kernel("VALUE + VARIANT", "#include <h.h>"))
        return [PROBE, "options=-Iinc", f"programs={programs}", "build=kernel.cl"]

    def upgrade(self, box: Sandbox) -> None:
        box.env["FAKECL_DRIVER_VERSION"] = "99"

    def run(self, box: Sandbox, programs: int = 1, value: int = 1, **how: Any) -> Run:
        return box.run(*self.command(box, programs, value), **how)


class Nvrtc(OpenCL):
    application = "rtc.py"

    def command(self, box: Sandbox, programs: int = 1, value: int = 1) -> list[Word]:
        box.write("inc/h.h", f"#define VALUE {value}\n")
        source = '#include <h.h>\nextern "C" __global__ void answer(int* o) { *o = VALUE + N; }'
        jobs = [{"source": source, "options": ["-Iinc", f"-DN={n}"]} for n in range(programs)]
        return nvrtc.client(nvrtc.library(str(box.env.get("RELEASE", "nvrtc12"))), *jobs)

    def upgrade(self, box: Sandbox) -> None:
        box.env["RELEASE"] = "nvrtc13"
