"""Draws ratios as an SVG bar chart, on a logarithmic axis whose bars start at 1."""

import math
from dataclasses import dataclass
from xml.sax.saxutils import escape

WIDTH, MARGIN, ROW, BAR = 760, 20, 24, 16
#: The edges of the plot. The space to its right holds the longest bar's labels.
LEFT, RIGHT, TOP = 120, 590, 48
INK, FAINT, GRID, GAIN, LOSS = "#1f2328", "#656d76", "#e4e7eb", "#2f6fdb", "#d1603d"


@dataclass(frozen=True)
class Bar:
    name: str
    ratio: float
    label: str
    remark: str


def text(x: float, y: float, markup: str, style: str = "") -> str:
    return f'<text x="{x:.0f}" y="{y:.0f}" {style}>{markup}</text>'


def bar_chart(title: str, bars: list[Bar], notes: list[str]) -> str:
    exponents = [math.log2(bar.ratio) for bar in bars]
    least, most = math.floor(min(0, *exponents)), max(1, *exponents)
    bottom = TOP + ROW * len(bars)
    height = bottom + ROW * (len(notes) + 1) + MARGIN

    def place(exponent: float) -> float:
        return LEFT + (RIGHT - LEFT) * (exponent - least) / (most - least)

    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" '
        f'viewBox="0 0 {WIDTH} {height}" font-family="Helvetica, Arial, sans-serif" '
        f'font-size="13" fill="{INK}">',
        f'<rect width="{WIDTH}" height="{height}" rx="6" fill="white"/>',
        text(MARGIN, 30, escape(title), 'font-size="15" font-weight="bold"'),
    ]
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
    return "\n".join([*parts, "</svg>\n"])
