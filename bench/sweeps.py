#!/usr/bin/env python3
"""Times filters and FFTs of many sizes, rates and types against their rooflines on an H100.

sweeps.py figures.json --costreamc=build/costreamc   checks, measures, saves, and renders
sweeps.py figures.json                               renders saved figures, on any machine

Rendering prints a Markdown table, and draws figures.svg; with --page=docs/performance.md it
rewrites that page's table and chart instead.
"""

import json
import math
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import cpu_count
from pathlib import Path
from typing import Any

import numpy as np
from scipy import fft, signal

import suite
from chart import Panel, roofline_chart
from commands import call, measure
from tables import chart_path, print_head, print_row, record_and_render, section, significant

FOLDER = Path(__file__).resolve().parent / "sweeps"
MEMORY_RATE, LOCAL_BYTES = 2986e9, 48 << 10
#: NumPy's name, the type of a sum, and operations per second, with a multiply-add as two.
TYPES = {
    "float": ("f4", "float", 65e12),
    "double": ("f8", "double", 33e12),
    "short": ("i2", "int", 33e12),
    "char": ("i1", "int", 33e12),
}
CHECKED_TOKENS = 300_001


@dataclass(frozen=True)
class Point:
    label: str
    source: str
    defines: dict[str, int | str]
    case: suite.Case
    #: Input tokens per second, if only memory or arithmetic held it back.
    roofline: float


def resampler(label: str, taps: int, up: int = 1, down: int = 1, kind: str = "float") -> Point:
    dtype, total, peak = TYPES[kind]
    i = np.arange(taps)
    weights = (i * i + 7 * i) % 8191 % 32 * 2.0 - 31

    def reference(x: suite.Array) -> suite.Array:
        spread = np.zeros(len(x) * up)
        spread[::up] = x
        sums = signal.oaconvolve(spread, weights[::-1], "valid")
        kept = sums[: len(sums) // down * down : down]
        return (
            kept / 256 if total == kind else np.trunc(kept.round() / 256).astype(int).astype(dtype)
        )

    port_bytes = np.dtype(dtype).itemsize * (1 + up / down)
    defines: dict[str, int | str] = {"T": kind, "SUM": total, "TAPS": taps, "UP": up, "DOWN": down}
    roofline = min(MEMORY_RATE / port_bytes, peak / (2 * taps / down))
    return Point(label, "filter", defines, suite.Case(dtype, 1, dtype, reference), roofline)


def transform(label: str, points: int, kind: str = "float") -> Point:
    dtype, _, peak = TYPES[kind]

    def reference(x: suite.Array) -> suite.Array:
        return suite.to_pairs(fft.fft(suite.blocks(suite.to_complex(x), points)))

    token_bytes = 2 * np.dtype(dtype).itemsize
    trips = 2 if points * token_bytes > LOCAL_BYTES else 1
    roofline = min(MEMORY_RATE / (2 * token_bytes * trips), peak / (5 * math.log2(points)))
    case = suite.Case(dtype, 2, dtype, reference)
    return Point(label, "fft", {"float": kind, "POINTS": points}, case, roofline)


SWEEPS = {
    "FIR taps": [resampler(f"{n}", n) for n in (7, 16, 33, 64, 127, 256, 501, 1024, 2048, 4096)],
    "FFT points": [transform(f"{1 << n}", 1 << n) for n in range(4, 17)],
    "Resampling ratio": [
        resampler(f"{up}/{down}", 16 * max(up, down) + 1, up, down)
        for up, down in [(1, 3), (1, 7), (1, 13), (5, 1), (3, 2), (7, 11), (147, 160)]
    ],
    "Token type": [
        *(
            resampler(f"{kind} FIR {taps}", taps, kind=kind)
            for kind in ("char", "short", "double")
            for taps in (7, 64)
        ),
        *(transform(f"double FFT {n}", n, "double") for n in (256, 2048)),
    ],
}


def build_and_check(costreamc: Path, point: Point, program: Path) -> None:
    defines = [f"-D{name}={value}" for name, value in point.defines.items()]
    call(costreamc, FOLDER / f"{point.source}.cos", *defines, "-o", program)
    given, made = program.with_suffix(".in.bin"), program.with_suffix(".out.bin")
    data = suite.random_input(point.case, CHECKED_TOKENS, np.random.default_rng(1))
    data.tofile(given)
    call(program, "--in", given, "--out", made)
    got = np.fromfile(made, point.case.output_type)
    if problem := suite.mismatch(got, point.case.reference(data)):
        raise RuntimeError(f"{point.source} {' '.join(defines)}: {problem}")


def record(costreamc: Path, path: Path) -> None:
    """Saves what `--bench=resident` printed, by sweep and label, after every point."""
    points = [(title, point) for title, sweep in SWEEPS.items() for point in sweep]
    figures: dict[str, dict[str, Any]] = {title: {} for title in SWEEPS}
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cpu_count()) as pool:
        programs = [Path(scratch) / f"point{index}" for index in range(len(points))]
        jobs = zip(points, programs, strict=True)
        list(pool.map(lambda job: build_and_check(costreamc, job[0][1], job[1]), jobs))
        for (title, point), program in zip(points, programs, strict=True):
            figures[title][point.label] = measure(program, "resident")
            path.write_text(json.dumps(figures, indent=1) + "\n")


def render(path: Path, page: Path | None) -> None:
    figures = json.loads(path.read_text())
    device = next(iter(figures["FIR taps"].values()))["device"]
    panels = []
    with section(page, "sweeps"):
        print_head(
            f"G input tokens/s on {device}, with the roofline after each:",
            ["Sweep", "Points"],
            "---",
        )
        for title, sweep in SWEEPS.items():
            timed = figures[title]
            rates = [
                (p, timed[p.label]["input_tokens_per_second"]) for p in sweep if p.label in timed
            ]
            cells = [
                f"**{point.label}** {significant(rate / 1e9)}/{significant(point.roofline / 1e9)}"
                for point, rate in rates
            ]
            print_row([title, ", ".join(cells)])
            panels.append(Panel(title, {p.label: rate / p.roofline for p, rate in rates}))
    chart = roofline_chart(f"Share of the roofline, on {device}", panels)
    chart_path(path, page, "sweeps").write_text(chart, encoding="utf-8")


if __name__ == "__main__":
    record_and_render(__doc__, record, render)
