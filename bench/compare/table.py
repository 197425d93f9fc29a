"""The rows and columns of the benchmark, and the shape of its results."""

import statistics
from dataclasses import dataclass, field
from typing import Literal


@dataclass(frozen=True)
class Column:
    """A state of the caches. The driver's own cache is empty unless `driver_cache` is set."""

    name: str
    title: str
    driver_cache: bool = False
    own_cache: bool = False
    clkiln: Literal["cold", "first", "disk", "redis"] | None = None
    floor: bool = False
    # Whether clkiln is the earlier release that `--release` names.
    release: bool = False

    @property
    def compiles(self) -> bool:
        """Whether a run takes about as long as a compile, and so is repeated less often."""
        return self.name in {"none", "cold", "first"}


COLUMNS = {
    column.name: column
    for column in (
        Column("none", "no cache"),
        Column("driver", "driver's cache", driver_cache=True),
        Column("own", "own cache", own_cache=True),
        Column("own+driver", "own + driver's", own_cache=True, driver_cache=True),
        Column("cold", "clkiln cold", clkiln="cold"),
        Column("first", "clkiln first run", clkiln="first"),
        Column("disk", "clkiln disk", clkiln="disk"),
        Column("disk+driver", "clkiln + driver's", clkiln="disk", driver_cache=True),
        Column("redis", "clkiln Redis", clkiln="redis"),
        Column("release", "earlier release", clkiln="disk", release=True),
        Column("floor", "floor", floor=True),
    )
}

BUILD_COLUMNS = ("none", "driver", "own", "cold", "disk", "disk+driver", "redis", "floor")
GEMM_COLUMNS = (*BUILD_COLUMNS, "release")
FIRST_COLUMNS = ("none", "driver", "first", "disk")
RUN_COLUMNS = ("none", "driver", "cold", "disk", "disk+driver", "redis")


@dataclass(frozen=True)
class Row:
    """A program to build, or an application to run."""

    name: str
    title: str
    kind: Literal["build", "run", "idle", "first", "many", "other"]
    columns: tuple[str, ...]
    # How the application comes to be cached: by `clkiln env --via WAY`, or by `clkiln run`.
    way: Literal["layer", "shim", "run"] = "layer"
    # A small difference in a noisy time needs more runs.
    runs_per_round: int = 1


ROWS = {
    row.name: row
    for row in (
        Row("small", "small kernel", "build", BUILD_COLUMNS),
        Row("gemm", "GEMM program", "build", GEMM_COLUMNS, runs_per_round=2),
        Row("gemm-second", "GEMM as a second build", "build", ("disk", "redis")),
        Row("gemm10", "ten times GEMM", "build", BUILD_COLUMNS),
        Row("headers20", "20 headers", "build", BUILD_COLUMNS),
        Row("headers200", "200 headers", "build", BUILD_COLUMNS),
        Row("clblast", "CLBlast, whole run", "run", RUN_COLUMNS),
        Row("opencv", "OpenCV, whole run", "run", (*RUN_COLUMNS, "own", "own+driver")),
        Row("pyopencl", "PyOpenCL, whole run", "run", (*RUN_COLUMNS, "own", "own+driver")),
        Row("steady", "one GEMM call, all built", "other", ("driver", "disk+driver"), "layer", 2),
        Row("idle", "start, build nothing", "idle", ("driver", "disk+driver"), "layer", 5),
        Row("idle-shim", "the same, with the shim", "idle", ("disk+driver",), "shim", 5),
        Row("idle-run", "the same, in `clkiln run`", "idle", ("disk+driver",), "run", 5),
        Row("darktable", "darktable's programs", "many", ("driver", "disk", "release")),
        Row("first-darktable", "darktable's programs", "first", FIRST_COLUMNS),
        Row("first-darktable8", "its first 8, on one core", "first", FIRST_COLUMNS),
        Row("first-clblast", "CLBlast", "first", FIRST_COLUMNS),
        Row("first-openmm", "OpenMM", "first", FIRST_COLUMNS),
        Row("first-tuner", "40 one-off programs", "first", FIRST_COLUMNS),
    )
}

# The rest take minutes, or clients that scripts/setup does not install.
USUAL_ROWS = [name for name, row in ROWS.items() if row.kind not in {"first", "many"}]


@dataclass(frozen=True)
class Figure:
    """The median of some runs, and half the distance between their quartiles."""

    median: float
    spread: float
    runs: int

    @staticmethod
    def of(values: list[float]) -> "Figure":
        low = high = values[0]
        if len(values) > 1:
            low, _, high = statistics.quantiles(values, method="inclusive")
        return Figure(statistics.median(values), (high - low) / 2, len(values))


@dataclass
class Results:
    """All that was measured on one driver."""

    platform: str
    device: str
    version: str
    host: str
    load: float = 0
    # By row, column and quantity.
    figures: dict[str, dict[str, dict[str, Figure]]] = field(default_factory=dict)
    # Why a row could not be measured.
    left_out: dict[str, str] = field(default_factory=dict)

    def get(self, row: str, column: str, quantity: str = "ms") -> Figure:
        """Raises KeyError for what was not measured."""
        return self.figures[row][column][quantity]
