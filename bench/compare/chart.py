"""The GEMM row as an SVG chart: a dot for each cache, on a logarithmic axis."""

import math
from html import escape

from .report import name_of, rounded
from .table import Results

LABELS = {
    "none": "no cache",
    "own": "stored program binary",
    "driver": "driver's cache, full",
    "redis": "clkiln, from Redis",
    "disk": "clkiln, from disk",
    "floor": "the driver's floor",
}
WIDTH, LEFT, RIGHT, TOP, LINE = 760, 190, 70, 64, 22
STYLE = """
text { font: 13px system-ui, sans-serif; fill: #24292f }
.head { font-weight: 600 } .faint { fill: #656d76 }
line { stroke: #d8dee4 } circle { fill: #8c959f } .ours { fill: #c2410c; font-weight: 600 }
"""


def text(x: float, y: float, content: str, kind: str = "", anchor: str = "start") -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {place} class="{kind}">{escape(content)}</text>'


def draw(all_results: list[Results]) -> str:
    """Raises ValueError if no driver has the GEMM row."""
    groups = [
        (name_of(results), {c: results.get("gemm", c).median for c in LABELS if c in cells})
        for results in all_results
        if (cells := results.figures.get("gemm"))
    ]
    times = [time for _, group in groups for time in group.values()]
    if not times:
        raise ValueError("the chart needs the row gemm")
    low, high = math.floor(math.log10(min(times))), math.ceil(math.log10(max(times)))

    def x_of(time: float) -> float:
        return LEFT + (WIDTH - LEFT - RIGHT) * (math.log10(time) - low) / max(high - low, 1)

    marks = []
    y = TOP
    for name, group in groups:
        marks.append(text(16, y, name, "head"))
        for column, time in group.items():
            y += LINE
            kind = "ours" if column in {"disk", "redis"} else ""
            marks += [
                text(28, y, LABELS[column], kind),
                f'<circle cx="{x_of(time):.1f}" cy="{y - 4}" r="6" class="{kind}"/>',
                text(x_of(time) + 11, y, f"{rounded(time, time)} ms", kind),
            ]
        y += LINE + 10

    axis = []
    for power in range(low, high + 1):
        x = x_of(10**power)
        axis += [
            f'<line x1="{x:.0f}" x2="{x:.0f}" y1="{TOP - 14}" y2="{y - 18}"/>',
            text(x, y, f"{10**power:,} ms", "faint", "middle"),
        ]
    title = "Building CLBlast's GEMM program in a new process (median, logarithmic scale)"
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 16}">',
            f"<title>{escape(title)}</title><style>{STYLE}</style>",
            '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
            text(16, 28, title, "head"),
            *axis,
            *marks,
            "</svg>\n",
        ]
    )
