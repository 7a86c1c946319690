"""Draws the benchmarks' figures as SVG bar charts."""

import math
from dataclasses import dataclass
from xml.sax.saxutils import escape

WIDTH, MARGIN, ROW, BAR, COLUMN = 760, 20, 24, 16, 80
#: The edges of the plot. The space to its right holds the longest bar's labels.
LEFT, RIGHT, TOP = 120, 590, 48
INK, FAINT, GRID, GAIN, LOSS = "#1f2328", "#656d76", "#e4e7eb", "#2f6fdb", "#d1603d"


@dataclass(frozen=True)
class Bar:
    name: str
    ratio: float
    label: str
    remark: str


@dataclass(frozen=True)
class Panel:
    title: str
    shares: dict[str, float]


def text(x: float, y: float, markup: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{markup}</text>'


def picture(title: str, height: float, parts: list[str]) -> str:
    head = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="Helvetica, Arial, sans-serif" '
        f'font-size="13" fill="{INK}">',
        f'<rect width="{WIDTH}" height="{height}" rx="6" fill="white"/>',
        text(MARGIN, 30, escape(title), 'font-size="15" font-weight="bold"'),
    ]
    return "\n".join([*head, *parts, "</svg>\n"])


def bar_chart(title: str, bars: list[Bar], notes: list[str]) -> str:
    """Ratios on a logarithmic axis, with bars that start at 1."""
    exponents = [math.log2(bar.ratio) for bar in bars]
    least, most = math.floor(min(0, *exponents)), max(1, *exponents)
    bottom = TOP + ROW * len(bars)
    height = bottom + ROW * (len(notes) + 1) + MARGIN

    def place(exponent: float) -> float:
        return LEFT + (RIGHT - LEFT) * (exponent - least) / (most - least)

    parts = []
    for tick in range(least, math.floor(most) + 1):
        x, label = place(tick), f"{2**tick}" if tick >= 0 else f"1/{2**-tick}"
        parts += [
            f'<path d="M{x:.1f} {TOP}V{bottom}" stroke="{GRID if tick else FAINT}"/>',
            text(x, bottom + 16, label, f'text-anchor="middle" font-size="11" fill="{FAINT}"'),
        ]
    for index, (bar, exponent) in enumerate(zip(bars, exponents, strict=True)):
        middle = TOP + ROW * (index + 0.5)
        start, end = sorted([place(0), place(exponent)])
        labels = f'{escape(bar.label)} <tspan fill="{FAINT}">{escape(bar.remark)}</tspan>'
        parts += [
            text(LEFT - 10, middle + 4, escape(bar.name), 'text-anchor="end"'),
            f'<rect x="{start:.1f}" y="{middle - BAR / 2:.0f}" width="{end - start:.1f}" '
            f'height="{BAR}" fill="{GAIN if exponent > 0 else LOSS}"/>',
            text(end + 6, middle + 4, labels),
        ]
    for index, note in enumerate(notes):
        parts.append(text(MARGIN, bottom + ROW * (index + 2), escape(note)))
    return picture(title, height, parts)


def draw_panel(panel: Panel, base: float) -> list[str]:
    """Columns that stand on `base`. One above the roofline is cut off there."""
    left, right = 3 * MARGIN, WIDTH - MARGIN
    parts = [text(MARGIN, base - COLUMN - ROW, escape(panel.title), 'font-weight="bold"')]
    small = f'font-size="10" fill="{FAINT}" text-anchor='
    for share in (0, 0.5, 1):
        y = base - share * COLUMN
        parts += [
            f'<path d="M{left} {y:.0f}H{right}" stroke="{FAINT if share == 0.5 else GRID}"/>',
            text(left - 6, y + 4, f"{share:.0%}", small + '"end"'),
        ]
    for index, (label, share) in enumerate(panel.shares.items()):
        x = left + (right - left) * (index + 0.5) / len(panel.shares)
        height = min(share, 1) * COLUMN
        parts += [
            f'<rect x="{x - BAR:.0f}" y="{base - height:.1f}" width="{2 * BAR}" '
            f'height="{height:.1f}" fill="{GAIN if share >= 0.5 else LOSS}"/>',
            text(x, base - height - 4, f"{share:.0%}", 'font-size="11" text-anchor="middle"'),
            text(x, base + 14, escape(label), small + '"middle"'),
        ]
    return parts


def roofline_chart(title: str, panels: list[Panel]) -> str:
    step = COLUMN + 3 * ROW
    bases = [TOP + step * (index + 1) - ROW for index in range(len(panels))]
    parts = [part for pair in zip(panels, bases, strict=True) for part in draw_panel(*pair)]
    return picture(title, bases[-1] + ROW + MARGIN, parts)
