"""What clkiln is held to. Each target compares figures of one run."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from .table import ROWS, Figure, Results, Row


@dataclass(frozen=True)
class Verdict:
    target: str
    measured: str
    # "met", "missed", or "level": behind, but by less than the spread of the runs.
    state: str


def at_most(target: str, measured: str, value: float, limit: float, noise: float = 0) -> Verdict:
    state = "met" if value <= limit else "level" if value <= limit + noise else "missed"
    return Verdict(target, measured, state)


def speed_up(results: Results, *, slow: str, fast: str, times: int, than: str) -> Verdict:
    ratio = results.get("gemm", slow).median / results.get("gemm", fast).median
    factor = f"{times} times " if times > 1 else ""
    return at_most(f"GEMM hit: {factor}faster than {than}", f"{ratio:.1f} times", times, ratio)


def no_slower(target: str, ours: Figure, theirs: Figure, unit: str, slack: float = 1) -> Verdict:
    measured = f"{ours.median:.5g} against {theirs.median:.5g} {unit}"
    return at_most(
        target, measured, ours.median, theirs.median * slack, ours.spread + theirs.spread
    )


def first_launch(results: Results) -> Verdict:
    hit, compiled = (results.get("small", c, "first_launch_ms").median for c in ("disk", "none"))
    target = "First launch after a hit: under a tenth of one that compiles"
    return at_most(target, f"{hit:.2f} against {compiled:.0f} ms", hit, compiled / 10)


def own_time_in_miss(results: Results) -> Verdict:
    own, miss = (results.get("gemm", "cold", name).median for name in ("own_ms", "ms"))
    share = own / (miss - own)
    return at_most("GEMM miss: at most 3% over the compile", f"{share:.2%}", share, 0.03)


def first_run_ratio(results: Results, row: str, quantity: str) -> float:
    return results.get(row, "first", quantity).median / results.get(row, "none", quantity).median


def first_run(results: Results, *, row: str, limit: float, quantity: str = "ms") -> Verdict:
    ratio = first_run_ratio(results, row, quantity)
    what = "time" if quantity == "ms" else "CPU time"
    target = f"{ROWS[row].title}, first run with its wait: at most {limit:.2f} times the {what}"
    return at_most(target, f"{ratio:.2f} times", ratio, limit)


def next_run(results: Results, *, row: str) -> Verdict:
    ours, drivers = (results.get(row, column, "builds_ms") for column in ("disk", "driver"))
    target = f"{ROWS[row].title}, next run: builds no slower than the driver's own hits"
    return no_slower(target, ours, drivers, "ms")


def as_released(results: Results, *, row: str) -> Verdict:
    target = f"{ROWS[row].title}: a hit is as fast as the earlier release's"
    return no_slower(target, results.get(row, "disk"), results.get(row, "release"), "ms")


def whole_run(results: Results, *, row: str, full: bool) -> Verdict:
    ours, *rivals = ("disk+driver", "driver", "own+driver") if full else ("disk", "none", "own")
    best = min(
        (results.get(row, rival) for rival in rivals if rival in ROWS[row].columns),
        key=lambda figure: figure.median,
    )
    target = f"{ROWS[row].title}, driver's cache {'full' if full else 'empty'}: no slower than any"
    return no_slower(target, results.get(row, ours), best, "ms")


def idle(results: Results, *, row: Row, quantity: str, unit: str, scale: float) -> Verdict:
    on, off = (
        results.get(row.name, "disk+driver", quantity),
        results.get("idle", "driver", quantity),
    )
    more = (on.median - off.median) * scale
    way = {"layer": "", "shim": ", with the shim", "run": ", in `clkiln run`"}[row.way]
    target = f"A process that builds nothing{way}: at most 2 {unit} more"
    return at_most(target, f"{more:+.2f} {unit}", more, 2, (on.spread + off.spread) * scale)


def launch(results: Results) -> Verdict:
    """Against the floor: a launch just after a compile differs with no cache at all."""
    on, off = (results.get("small", column, "launch_us") for column in ("disk", "floor"))
    return no_slower("A kernel launch: no slower", on, off, "µs")


def kernel_time(results: Results) -> Verdict:
    on, off = (results.get("steady", column) for column in ("disk+driver", "driver"))
    return no_slower("GEMM's run time: within 1%", on, off, "ms", slack=1.01)


def own_time(results: Results, row: str) -> float:
    return results.get(row, "disk", "own_ms").median


def own_memory(results: Results, row: str) -> float:
    hit, floor = (results.get(row, column, "peak_kb").median for column in ("disk", "floor"))
    return (hit - floor) / 1e3


def growth(results: Results, *, of: str, rows: tuple[str, str], memory: bool) -> Verdict:
    cost, name, unit = (own_memory, "memory", "MB") if memory else (own_time, "time", "ms")
    small, large = (cost(results, row) for row in rows)
    target = f"Ten times the {of}: at most ten times the own {name}"
    return at_most(target, f"{small:.2f} to {large:.2f} {unit}", large, 10 * small)


Target = Callable[[Results], Verdict]

BY_PLATFORM: dict[str, list[Target]] = {
    "NVIDIA": [
        partial(speed_up, slow="none", fast="disk", times=300, than="compiling"),
        partial(speed_up, slow="own", fast="disk", times=100, than="a PTX cache"),
        partial(speed_up, slow="driver", fast="disk+driver", times=1, than="the driver's own"),
        partial(first_run, row="first-darktable", limit=1.10),
        partial(first_run, row="first-clblast", limit=1.15),
    ],
    "Intel": [partial(speed_up, slow="none", fast="disk", times=100, than="compiling")],
    "Portable Computing Language": [
        partial(speed_up, slow="driver", fast="disk+driver", times=4, than="the driver's own"),
        first_launch,
        partial(first_run, row="first-darktable", limit=1.2),
        partial(first_run, row="first-darktable8", limit=1.3),
        partial(first_run, row="first-openmm", limit=1.3),
        partial(first_run, row="first-tuner", limit=1.3, quantity="cpu_ms"),
    ],
}

EVERYWHERE: list[Target] = [
    own_time_in_miss,
    partial(next_run, row="first-darktable"),
    partial(next_run, row="first-darktable8"),
    partial(as_released, row="gemm"),
    partial(as_released, row="darktable"),
    *(
        partial(whole_run, row=row.name, full=full)
        for row in ROWS.values()
        for full in (False, True)
        if row.kind == "run"
    ),
    *(
        partial(idle, row=row, quantity=quantity, unit=unit, scale=scale)
        for row in ROWS.values()
        for quantity, unit, scale in (("ms", "ms", 1), ("peak_kb", "MB", 1.024e-3))
        if row.kind == "idle"
    ),
    launch,
    kernel_time,
    *(
        partial(growth, of=of, rows=rows, memory=memory)
        for of, rows in (("source", ("gemm", "gemm10")), ("headers", ("headers20", "headers200")))
        for memory in (False, True)
    ),
]


def judge(results: Results) -> list[Verdict]:
    """The verdict on each target whose figures were measured."""
    own = [t for name, targets in BY_PLATFORM.items() if name in results.platform for t in targets]
    verdicts = []
    for target in own + EVERYWHERE:
        with suppress(KeyError):
            verdicts.append(target(results))
    return verdicts
