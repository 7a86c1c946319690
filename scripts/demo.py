"""The part of scripts/demo that follows the build. Runs in the root of the repository."""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[np.floating[Any]]

COMPILER, SOURCE, FOLDER = "build/costreamc", "examples/fir.cos", Path("build/demo")
SAMPLE_RATE, SECONDS = 48_000, 2
TONES = [440, 2_000, 9_000, 15_000]
CUTOFF = 4_800  # The filter's 0.1 of the sample rate.
FLOOR_DB = -80


def run(*command: str | Path) -> str:
    """Shows a command, runs it, and returns its standard output."""
    print(f"$ {shlex.join(map(str, command))}", flush=True)
    done = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit("The demo stopped, because that command failed.")
    return done.stdout


def tones_in_noise() -> Signal:
    time = np.arange(SAMPLE_RATE * SECONDS) / SAMPLE_RATE
    tones = [0.2 * np.sin(2 * np.pi * tone * time) for tone in TONES]
    noise = np.random.default_rng(0).normal(0, 0.05, len(time))
    return np.asarray(sum(tones, noise), np.float32)


def spectrum(signal: Signal) -> Signal:
    """The amplitude at each whole number of hertz, over the first second."""
    return np.asarray(np.abs(np.fft.rfft(signal[:SAMPLE_RATE])) * 2 / SAMPLE_RATE)


def level(amplitudes: Signal) -> str:
    decibels = 10 * np.log10(np.sum(amplitudes**2))
    return f"{decibels:5.0f} dB {'#' * round((decibels - FLOOR_DB) / 3):24}"


def show_effect(given: Signal, made: Signal) -> None:
    before, after = spectrum(given), spectrum(made)
    rows = {f"{tone:,} Hz tone": np.array([tone]) for tone in TONES}
    rows["noise below 4 kHz"] = np.setdiff1d(np.arange(4_000), TONES)
    rows["noise above 7 kHz"] = np.setdiff1d(np.arange(7_000, len(before)), TONES)
    print(f"{'':21}{'before':33}after")
    for name, band in rows.items():
        print(f"{name:>18} {level(before[band])}{level(after[band])}".rstrip())


def check(made: Signal, reference: Signal) -> None:
    if len(made) != len(reference):
        sys.exit(f"FAILED: {len(made):,} samples, but the interpreter gives {len(reference):,}")
    error = np.abs(made - reference).max()
    if not error < 1e-5:
        sys.exit(f"FAILED: a sample differs from the interpreter's by {error:.1e}")
    print(f"All {len(made):,} samples agree; the largest difference is {error:.1e}.")


def main(flags: list[str]) -> None:
    FOLDER.mkdir(exist_ok=True)
    program, given = FOLDER / "fir", FOLDER / "noisy.bin"
    made, reference = FOLDER / "filtered.bin", FOLDER / "reference.bin"

    print(f"\n1. Compile a 64-tap low-pass filter, which cuts off at {CUTOFF:,} Hz")
    run(COMPILER, SOURCE, "-o", program)

    print(f"\n2. Filter {SECONDS} seconds of four tones in noise, sampled at {SAMPLE_RATE:,} Hz")
    signal = tones_in_noise()
    signal.tofile(given)
    run(program, "--in", given, "--out", made, *flags)
    filtered = np.fromfile(made, np.float32)
    show_effect(signal, filtered)

    print("\n3. Check the result against the reference interpreter")
    run(COMPILER, "run", SOURCE, "--interpret", "--", "--in", given, "--out", reference, "--quiet")
    check(filtered, np.fromfile(reference, np.float32))

    print("\n4. Measure the throughput")
    for mode, place in (("resident", "the device's memory"), ("host", "host memory")):
        figures = json.loads(run(program, f"--bench={mode}", "--quiet", *flags))
        rate = figures["input_tokens_per_second"] / 1e6
        print(f"{rate:,.0f} million samples/s on {figures['device']}, with the data in {place}")

    print("\ndocs/tutorial.md shows how to write a filter of your own.")


if __name__ == "__main__":
    main(sys.argv[1:])
