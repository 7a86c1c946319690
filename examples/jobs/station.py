#!/usr/bin/env python3
"""Writes what an RTL-SDR would record of a stereo FM station, for the receiver and the spectrogram.

The station plays a rising scale on the left and one long note on the right. Another station lies
600 kHz above it, a carrier sweeps the band below it, and there is noise.
"""

import argparse

import numpy as np
from numpy.typing import NDArray

Signal = NDArray[np.float64]

RATE = 2_400_000
NOTE_SECONDS = 0.25
SCALE = 440 * 2 ** (np.array([0, 2, 4, 5, 7, 9, 11, 12]) / 12)
DRONE = 3000
LOUDNESS = 0.4
EMPHASIS_SECONDS = 50e-6


def turns(frequency: Signal) -> Signal:
    """The phase of an oscillator that follows `frequency`."""
    return 2 * np.pi * np.cumsum(frequency) / RATE


def broadcast(left: Signal, right: Signal, time: Signal) -> Signal:
    """The phase of a transmitter."""
    left, right = (side + EMPHASIS_SECONDS * RATE * np.gradient(side) for side in (left, right))
    pilot = 2 * np.pi * 19_000 * time
    sound = (left + right) / 2 + (left - right) / 2 * np.sin(2 * pilot)
    return turns(75_000 * (0.9 * sound + 0.1 * np.sin(pilot)))


def record(seconds: float) -> NDArray[np.uint8]:
    time = np.arange(round(seconds * RATE), dtype=np.float64) / RATE
    melody = np.sin(turns(SCALE[(time / NOTE_SECONDS).astype(int) % len(SCALE)]))
    drone = np.sin(2 * np.pi * DRONE * time)
    whistle = 0.5 * np.sin(2 * np.pi * 1000 * time)
    radio = (
        0.5 * np.exp(1j * broadcast(LOUDNESS * melody, LOUDNESS * drone, time))
        + 0.2 * np.exp(1j * (broadcast(whistle, whistle, time) + 2 * np.pi * 600_000 * time))
        + 0.05 * np.exp(1j * turns(-700_000 + 300_000 * np.sin(2 * np.pi * time)))
    )
    numbers = radio.view(np.float64) + np.random.default_rng(0).normal(0, 0.01, 2 * len(time))
    samples: NDArray[np.uint8] = np.rint(127.5 + 127.5 * numbers).astype(np.uint8)
    return samples


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", help="such as station.cu8")
    parser.add_argument("--seconds", type=float, default=2)
    options = parser.parse_args()
    record(options.seconds).tofile(options.file)
