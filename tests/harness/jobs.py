"""Runs the programs of examples/jobs, and checks their sound and their pictures."""

import argparse
import shlex
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import wavfile
from scipy.signal import get_window

from command_line import expect
from toolchain import ROOT, Failure, Toolchain, execute, run_tests

JOBS = ROOT / "examples/jobs"


def expect_between(what: str, value: float, least: float, most: float) -> None:
    print(f"       {what}: {value:.4g}")
    if not least <= value <= most:
        raise Failure(f"{what} is {value}, expected {least} to {most}")


def record_station(folder: Path) -> None:
    execute([sys.executable, JOBS / "station.py", "station.cu8", "--seconds=0.5"], folder)


def fit_tones(
    sound: NDArray[Any], rate: int, frequencies: list[float]
) -> tuple[NDArray[Any], float]:
    """The amplitude of each, and the RMS of what is left."""
    phases = 2 * np.pi * np.outer(np.arange(len(sound)) / rate, frequencies)
    basis = np.hstack([np.sin(phases), np.cos(phases)])
    weights = np.linalg.lstsq(basis, sound, rcond=None)[0]
    return np.hypot(*weights.reshape(2, -1)), np.std(sound - basis @ weights)


def receiver(toolchain: Toolchain, folder: Path) -> None:
    record_station(folder)
    program = toolchain.compile(JOBS / "receiver.cos", (), folder).native
    program.run(["--in", "station.cu8", "--in-rate=2.4M", "--out", "sound.wav"], folder)
    rate, sound = wavfile.read(folder / "sound.wav")
    expect((rate, sound.dtype, sound.shape[1]), (48000, np.int16, 2))
    expect_between("seconds", len(sound) / rate, 0.497, 0.5)
    for start, note in ((0.02, 440), (0.27, 440 * 2 ** (2 / 12))):
        piece = sound[int(start * rate) : int((start + 0.2) * rate)] / 32767
        for side in (0, 1):
            tones, rest = fit_tones(piece[:, side], rate, [note, 3000])
            expect_between("loudness", tones[side], 0.35, 0.37)  # 0.4 of the 90% that is sound.
            expect_between(
                "separation in dB", 20 * np.log10(tones[side] / tones[1 - side]), 40, 120
            )
            expect_between("SINAD in dB", 20 * np.log10(tones[side] / 2**0.5 / rest), 45, 120)


def spectrogram(toolchain: Toolchain, folder: Path) -> None:
    record_station(folder)
    program = toolchain.compile(JOBS / "spectrogram.cos", (), folder).native
    program.run(["--in", "station.cu8", "--out", "band.ppm"], folder)
    *header, pixels = (folder / "band.ppm").read_bytes().split(b"\n", 3)
    expect(b" ".join(header).split(), [b"P6", b"512", b"292", b"255"])

    radio = (np.fromfile(folder / "station.cu8", "u1") / 128 - 1).view(complex)
    frames = radio[: 292 * 8 * 512].reshape(292, 8, 512) * get_window("hann", 512) / 256
    power = np.fft.fftshift(np.mean(abs(np.fft.fft(frames)) ** 2, axis=1), axes=1)
    level = 1 + 10 * np.log10(power[..., None]) / 60
    expected = np.floor(255 * np.clip(3 * level - [0, 1, 2], 0, 1))
    expect_between("error", abs(np.frombuffer(pixels, "u1") - expected.ravel()).max(), 0, 1)


def cartoon(toolchain: Toolchain, folder: Path) -> None:
    size = ("-D", "WIDTH=320", "-D", "HEIGHT=180")
    program = toolchain.compile(JOBS / "cartoon.cos", size, folder).native
    raw = "-f rawvideo -pix_fmt rgb24"
    script = f"""
        ffmpeg -v error -f lavfi -i mandelbrot=s=320x180 -frames 4 {raw} - | tee before.raw |
          {shlex.join(map(str, program.command))} |
          ffmpeg -v error {raw} -s 320x180 -i - -c ffv1 cartoon.mkv &&
        ffmpeg -v error -i cartoon.mkv {raw} after.raw"""
    execute(["bash", "-o", "pipefail", "-c", script], folder)
    before, after = (
        np.fromfile(folder / name, "u1").reshape(4, 180, 320, 3).astype(int)
        for name in ("before.raw", "after.raw")
    )
    light = before @ [77, 150, 29] >> 8
    edge = sum(abs(np.diff(light, axis=a, prepend=light.take([0], axis=a))) for a in (1, 2))
    paper = 256 - np.clip(16 * (edge - 8), 0, 256)
    expect(np.array_equal(after, (before + 25) // 51 * 51 * paper[..., None] >> 8), True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    Toolchain.add_options(parser)
    toolchain = Toolchain.from_options(parser.parse_args())
    jobs = (receiver, spectrogram, cartoon)
    return run_tests((job.__name__, partial(job, toolchain)) for job in jobs)


if __name__ == "__main__":
    sys.exit(main())
