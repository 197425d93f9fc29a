"""The results as Markdown, for a terminal and for the manual."""

import re

from .table import COLUMNS, ROWS, Figure, Results

SHORT_NAMES = {"NVIDIA": "NVIDIA", "Intel": "Intel", "Portable Computing Language": "PoCL"}


def name_of(results: Results) -> str:
    name = next((v for k, v in SHORT_NAMES.items() if k in results.platform), results.platform)
    if all(ROWS[row].kind == "first" for row in [*results.figures, *results.left_out]):
        return f"First runs on {name} {re.split(r'[^0-9]', results.version)[0]}"
    return name


def rounded(value: float, like: float) -> str:
    """`value` with the decimals that give `like` three digits."""
    return f"{value:,.{0 if like >= 100 else 1 if like >= 10 else 2}f}"


def cell(figure: Figure) -> str:
    spread = f" ±{rounded(figure.spread, figure.median)}" if figure.runs > 1 else ""
    return rounded(figure.median, figure.median) + spread


def first_run_ratios(results: Results, row: str) -> str:
    elapsed, cpu = (
        results.get(row, "first", quantity).median / results.get(row, "none", quantity).median
        for quantity in ("ms", "cpu_ms")
    )
    return f"{elapsed:.2f}; CPU {cpu:.2f}"


def markdown_table(lines: list[list[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    right = [index > 0 for index in range(len(widths))]
    rule = ["-" * (width - 1) + "-:"[r] for width, r in zip(widths, right, strict=True)]
    padded = (
        (t.rjust(w) if r else t.ljust(w) for t, w, r in zip(line, widths, right, strict=True))
        for line in [lines[0], rule, *lines[1:]]
    )
    return "\n".join(f"| {' | '.join(line)} |" for line in padded)


def section(results: Results) -> str:
    rows = results.figures
    columns = [name for name in COLUMNS if any(name in cells for cells in rows.values())]
    counts = [quantities["ms"].runs for cells in rows.values() for quantities in cells.values()]
    fewest, most = min(counts, default=0), max(counts, default=0)
    runs = f"{fewest} to {most}" if fewest < most else str(most)
    times = [["ms", *(COLUMNS[name].title for name in columns)]] + [
        [ROWS[row].title, *(cell(cells[name]["ms"]) if name in cells else "" for name in columns)]
        for row, cells in rows.items()
    ]
    if "first" in columns and "none" in columns:
        times[0].append("first run / no cache")
        for line, row in zip(times[1:], rows, strict=True):
            line.append(first_run_ratios(results, row) if "first" in rows[row] else "")
    parts = [
        f"### {name_of(results)}",
        f"{results.device}, driver {results.version}. Host: {results.host}, load {results.load}.\n"
        f"{runs} runs of each cell.",
        markdown_table(times),
        *(f"Not measured: {ROWS[row].title} ({why})." for row, why in results.left_out.items()),
    ]
    return "\n\n".join(parts) + "\n"
