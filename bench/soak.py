#!/usr/bin/env python3
"""Streams floats through a compiled program for a long time, and says whether it stays steady.

    soak.py [--seconds=600] [--rate=BYTES_A_SECOND] -- PROGRAM [FLAG...]

It prints the program's memory, open files, threads and rates for each tenth of the run, and fails
if the last tenth is worse than the second. The first is for starting up.

Without --rate the pipes are kept full, so the rate is the program's or the pipes' best, and means
something only on a quiet machine. With it, the output's rate shows only that the program keeps up,
and the cores that it uses show whether it slows down.
"""

import argparse
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from threading import Event, Thread
from typing import IO

import numpy as np

from tables import print_head, print_row, significant

PARTS = 10
MIB = 1 << 20
#: How much worse the last part may be.
MEMORY_SLACK = 2 * MIB
RATE_SLACK = 0.1


@dataclass(frozen=True)
class Sample:
    seconds: float
    cpu_seconds: float
    output_bytes: int
    memory: int
    files: int
    threads: int

    def rate_since(self, earlier: "Sample") -> float:
        return (self.output_bytes - earlier.output_bytes) / (self.seconds - earlier.seconds)

    def cpu_share_since(self, earlier: "Sample") -> float:
        return (self.cpu_seconds - earlier.cpu_seconds) / (self.seconds - earlier.seconds)


class Stream:
    """Feeds a process and drains it, on two threads."""

    def __init__(self, process: "subprocess.Popen[bytes]", rate: float | None) -> None:
        self.process = process
        self.output_bytes = 0
        self.ended = Event()
        self.threads = [
            Thread(target=self.feed, args=(process.stdin, rate), daemon=True),
            Thread(target=self.drain, args=(process.stdout,), daemon=True),
        ]
        for thread in self.threads:
            thread.start()

    def feed(self, pipe: IO[bytes], rate: float | None) -> None:
        chunk = np.random.default_rng(0).uniform(-1, 1, 1 << (14 if rate else 18)).astype("f4")
        due = time.monotonic()
        with pipe:
            while not self.ended.wait(max(due - time.monotonic(), 0)):
                pipe.write(chunk.data)
                due += chunk.nbytes / rate if rate else 0

    def drain(self, pipe: IO[bytes]) -> None:
        while data := os.read(pipe.fileno(), MIB):
            self.output_bytes += len(data)

    def sample(self) -> Sample:
        if self.process.poll() is not None:
            sys.exit(f"soak.py: the program ended early, with the status {self.process.returncode}")
        folder = Path(f"/proc/{self.process.pid}")
        # From the third field of proc_pid_stat(5) on.
        fields = (folder / "stat").read_text().rpartition(")")[2].split()
        return Sample(
            seconds=time.monotonic(),
            cpu_seconds=(int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"),
            output_bytes=self.output_bytes,
            memory=int(fields[21]) * os.sysconf("SC_PAGE_SIZE"),
            files=len(list((folder / "fd").iterdir())),
            threads=int(fields[17]),
        )


def complaints(samples: list[Sample]) -> list[str]:
    early, late = samples[2], samples[-1]
    early_rate, late_rate = early.rate_since(samples[1]), late.rate_since(samples[-2])
    found = {
        "its memory grew": late.memory > early.memory + MEMORY_SLACK,
        "it opened more files": late.files > early.files,
        "it started more threads": late.threads > early.threads,
        "its rate fell": late_rate <= early_rate * (1 - RATE_SLACK),
    }
    return [complaint for complaint, holds in found.items() if holds]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("command", nargs="+", metavar="PROGRAM")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--rate", type=float, help="of the input, in bytes a second")
    options = parser.parse_args()

    print_head("", ["Seconds", "MiB", "Files", "Threads", "MB/s out", "Cores"])
    process = subprocess.Popen(options.command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    stream = Stream(process, options.rate)
    samples = [stream.sample()]
    for _ in range(PARTS):
        time.sleep(options.seconds / PARTS)
        samples.append(stream.sample())
    stream.ended.set()
    for before, now in pairwise(samples):
        counts = [f"{now.seconds - samples[0].seconds:.0f}", f"{now.memory / MIB:.1f}"]
        rates = [significant(now.rate_since(before) / 1e6), f"{now.cpu_share_since(before):.3f}"]
        print_row([*counts, str(now.files), str(now.threads), *rates])
    found = complaints(samples) + (["it failed at the end"] if process.wait() else [])
    if found:
        sys.exit(f"soak.py: {', '.join(found)}")


if __name__ == "__main__":
    main()
