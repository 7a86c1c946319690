#!/usr/bin/env python3
"""Holds the cost model against measurements, on programs that it was not fitted to.

model.py figures.json --costreamc=build/costreamc   measures, saves, and renders
model.py figures.json                               renders saved figures, on any machine

The programs are those of unseen/. Measuring needs a GPU, and 4 GB in the temporary folder.
"""

import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np

from commands import call, measure
from tables import print_head, print_row, record_and_render, section, significant

PROGRAMS = sorted((Path(__file__).resolve().parent / "unseen").glob("*.cos"))
#: The flags of each way to run a program.
PLACES = {"GPU": ["--device=gpu"], "One core": ["--device=host", "--threads=1"]}
#: Whole runs: of a light, a middling and a heavy program over floats.
PLACED = ["wavelet", "network", "fractal"]
DEVICES = ["host", "gpu", "auto"]
POWERS = [3, 5, 7, 8, 9]
#: A whole run is repeated until it has taken this long, and the quickest counts.
ENOUGH_SECONDS = 1.0

Figures = dict[str, Any]


def predict_and_measure(program: Path, flags: list[str]) -> Figures:
    measured = measure(program, "resident", *flags)
    predicted = measure(program, "resident", *flags, "--predict")
    error = measured["iterations_per_second"] / predicted["iterations_per_second"] - 1
    return {**measured, "error": error}


def time_whole_run(program: Path, source: Path, device: str) -> Figures:
    times: list[float] = []
    while sum(times) < ENOUGH_SECONDS and len(times) < 40:
        start = time.perf_counter()
        done = call(program, "--in", source, "--out", "/dev/null", f"--device={device}")
        times.append(time.perf_counter() - start)
    return {"seconds": min(times), "on_host": "the host" in done.stderr}


def time_placements(folder: Path) -> Figures:
    figures: Figures = {name: {} for name in PLACED}
    source = folder / "input.bin"
    for power in POWERS:
        piece = np.random.default_rng(1).uniform(-1, 1, 10 ** min(power, 7)).astype("f4")
        with source.open("wb") as file:
            for _ in range(10**power // len(piece)):
                piece.tofile(file)
        for name in PLACED:
            figures[name][power] = {d: time_whole_run(folder / name, source, d) for d in DEVICES}
    return figures


def record(costreamc: Path, path: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(cpu_count()) as pool:
        folder = Path(scratch)
        list(
            pool.map(lambda p: call(costreamc, p, "--target=auto", "-o", folder / p.stem), PROGRAMS)
        )
        figures: Figures = {"rates": {}, "placements": {}}
        for name in (source.stem for source in PROGRAMS):
            figures["rates"][name] = {
                place: predict_and_measure(folder / name, flags) for place, flags in PLACES.items()
            }
        path.write_text(json.dumps(figures, indent=1) + "\n")
        figures["placements"] = time_placements(folder)
        path.write_text(json.dumps(figures, indent=1) + "\n")


def print_rates(rates: Figures) -> None:
    device = next(iter(rates.values()))["GPU"]["device"]
    print_head(
        f"Measured G input tokens/s on {device} and on one core of its host, and how much\n"
        "longer the predicted time is:",
        ["Program", *(heading for place in PLACES for heading in (place, "Error"))],
    )
    for name, runs in rates.items():
        cells = [
            cell
            for run in runs.values()
            for cell in (significant(run["input_tokens_per_second"] / 1e9), f"{run['error']:+.0%}")
        ]
        print_row([name, *cells])
    sizes = [mean(abs(runs[place]["error"]) for runs in rates.values()) for place in PLACES]
    print_row(["Mean size", *(cell for size in sizes for cell in ("", f"{size:.0%}"))])


def describe_placement(runs: Figures) -> str:
    host, gpu, auto = (runs[device]["seconds"] for device in DEVICES)
    choice = "host" if runs["auto"]["on_host"] else "GPU"
    forced = f"{significant(host * 1e3)} / {significant(gpu * 1e3)}"
    return f"{forced}: {choice}, {auto / min(host, gpu) - 1:+.0%}"


def print_placements(placements: Figures) -> None:
    print_head(
        "Milliseconds for the whole process on the host / on the GPU: what `--device=auto` chose,\n"
        "and how much longer it took than the better of the two:",
        ["Tokens", *placements],
        "---",
    )
    for power in POWERS:
        cells = [describe_placement(runs[str(power)]) for runs in placements.values()]
        print_row([f"10^{power}", *cells])


def render(path: Path, page: Path | None) -> None:
    figures = json.loads(path.read_text())
    with section(page, "model"):
        print_rates(figures["rates"])
        print_placements(figures["placements"])


if __name__ == "__main__":
    record_and_render(__doc__, record, render)
