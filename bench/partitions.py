#!/usr/bin/env python3
"""Cuts programs into parts by METIS, greedily and in turn, and tabulates how good each cut is.

    partitions.py build/costreamc examples/fmradio.cos examples/filterbank.cos --measure=1

Every operator is a task of its own (--disable=kernels). With --measure, each cut is also built and
timed with a thread for each part, on zeros from /dev/zero. That needs a program whose Main has one
input and one output.
"""

import argparse
import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from os import cpu_count
from pathlib import Path
from statistics import geometric_mean

from commands import call
from tables import add_page_option, print_head, print_row, section, significant

PARTITIONERS = ("metis", "greedy", "round-robin")


@dataclass
class Cut:
    source: Path
    parts: int
    partitioner: str
    program: Path
    balance: float = 1
    cut_bytes: float = 0
    speed: float = 0

    def flags(self) -> list[str]:
        return [
            "--target=cpu",
            "--disable=kernels",
            f"--parts={self.parts}",
            f"--partitioner={self.partitioner}",
        ]


def prepare(costreamc: Path, cut: Cut, builds: bool) -> None:
    described = cut.program.with_suffix(".json")
    call(costreamc, "graph", cut.source, *cut.flags(), "-o", described)
    for placement in json.loads(described.read_text(encoding="utf-8"))["placements"]:
        if placement["parts"] == cut.parts:
            cut.balance, cut.cut_bytes = placement["balance"], placement["bytes_cut"]
    if builds:
        call(costreamc, cut.source, *cut.flags(), "-o", cut.program)


def seconds_of(program: Path, iterations: int, threads: int) -> float:
    start = time.perf_counter()
    call(program, "--in=/dev/zero", "--out=/dev/null", f"-i{iterations}", f"--threads={threads}")
    return time.perf_counter() - start


def time_cuts(cuts: list[Cut], seconds: float) -> None:
    """Each does as many iterations as one thread does in about `seconds`."""
    program, iterations = cuts[0].program, 1
    while (taken := seconds_of(program, iterations, 1)) < seconds / 5:
        iterations *= 4
    iterations = round(iterations * seconds / taken) + 1
    alone = seconds_of(program, iterations, 1)
    for cut in cuts:
        cut.speed = alone / seconds_of(cut.program, iterations, cut.parts)


def print_table(caption: str, rows: dict[str, list[float]], counts: list[int]) -> None:
    """A cell holds the figures of one number of parts, one for each partitioner."""
    print_head(caption, ["Program", *(f"{parts} parts" for parts in counts)])
    means = [
        geometric_mean(max(x, 1e-9) for x in column) for column in zip(*rows.values(), strict=True)
    ]
    width = len(PARTITIONERS)
    for name, figures in (*rows.items(), ("**Geometric mean**", means)):
        texts = [significant(figure) for figure in figures]
        print_row(
            [name, *(" / ".join(texts[at : at + width]) for at in range(0, len(texts), width))]
        )


def report(cuts: dict[str, list[Cut]], counts: list[int], measured: bool) -> None:
    tables = {
        "balance": "The heaviest part's work, over an even share",
        "cut_bytes": "Bytes that cross between parts in a steady iteration",
    }
    if measured:
        tables["speed"] = "Measured speed with a thread for each part, over one thread's"
    for field, caption in tables.items():
        rows = {name: [getattr(cut, field) for cut in own] for name, own in cuts.items()}
        print_table(f"{caption} ({' / '.join(PARTITIONERS)}):", rows, counts)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("costreamc", type=Path)
    parser.add_argument("sources", type=Path, nargs="+")
    parser.add_argument("--parts", type=int, nargs="+", default=[2, 4, 8])
    parser.add_argument(
        "--measure", type=float, default=0, metavar="SECONDS", help="for one thread"
    )
    add_page_option(parser)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as scratch:
        cuts = {
            source.stem: [
                Cut(source, parts, partitioner, Path(scratch, f"{number}-{parts}-{partitioner}"))
                for parts in options.parts
                for partitioner in PARTITIONERS
            ]
            for number, source in enumerate(options.sources)
        }
        with ThreadPoolExecutor(cpu_count()) as pool:
            every = [cut for own in cuts.values() for cut in own]
            list(pool.map(lambda cut: prepare(options.costreamc, cut, options.measure > 0), every))
        for own in cuts.values() if options.measure else ():
            time_cuts(own, options.measure)
    with section(options.page, "partitions"):
        report(cuts, options.parts, options.measure > 0)


if __name__ == "__main__":
    main()
