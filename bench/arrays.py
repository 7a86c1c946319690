#!/usr/bin/env python3
"""Times the Python package from a NumPy array to a NumPy array, and the peers with their transfers.

Every call allocates its result. The peers are those of peers.py, and need a CUDA GPU.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import costream
import suite
from suite import Array, Tensor
from tables import print_head, print_row, significant

PUSH_TOKENS = 4096
#: Each input repeats this many random tokens, on which the output is checked.
SAMPLE = 100_000


def microseconds(call: Callable[[], object]) -> float:
    """The median of warm calls: at least five, and more for 0.3 seconds."""
    times: list[float] = []
    for _ in range(2):
        call()
    while len(times) < 5 or sum(times) < 0.3:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e6


def peer_functions(name: str, skipped: list[str]) -> Iterator[tuple[str, Callable[[Array], Array]]]:
    """Each peer, between its own library's upload and download."""
    import peers  # Its libraries take seconds to load.

    def with_transfers(upload: peers.Function, compute: peers.Function, x: Array) -> Tensor:
        return peers.to_host(compute(upload(x)))

    for label, _, compute in getattr(peers, name)():
        if label not in skipped:
            yield label, partial(with_transfers, peers.upload_for(label), compute)


def time_checked(label: str, function: Callable[[Array], Array], x: Array, want: Array) -> float:
    if problem := suite.mismatch(function(x).ravel()[: want.size], want):
        raise SystemExit(f"{label} is wrong: {problem}")
    return microseconds(lambda: function(x))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=["fmradio", "spectrum"], help="benchmarks")
    parser.add_argument("--tokens", type=float, nargs="+", default=[1e5, 1e8])
    parser.add_argument("--libraries", type=Path, help="holds libNAME.so, in place of compiling")
    parser.add_argument("--peers", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--skip", action="append", default=[], metavar="PEER")
    options = parser.parse_args()

    programs = {
        name: costream.load(options.libraries / f"lib{name}.so")
        if options.libraries
        else costream.compile(suite.source(name))
        for name in options.names
    }
    samples = {
        name: suite.random_input(suite.CASES[name], SAMPLE, np.random.default_rng(0))
        for name in programs
    }
    shapes = {name: (-1, *next(iter(p.inputs.values())).shape) for name, p in programs.items()}

    device = next(iter(programs.values())).device
    print_head(f"A warm push of {PUSH_TOKENS} tokens, on {device}", ["Benchmark", "µs"])
    for name, program in programs.items():
        chunk = samples[name].reshape(shapes[name])[:PUSH_TOKENS]
        print_row([name, significant(microseconds(partial(program.push, chunk)))])

    print_head("Whole arrays, in µs", ["Benchmark", "Tokens", "Ours", "Peers", "Gain on the best"])
    for name, program in programs.items():
        case = suite.CASES[name]
        for tokens in map(int, options.tokens):
            x = np.resize(samples[name], tokens * case.fields)
            want = case.reference(x[: len(samples[name])])
            ours = time_checked(name, program, x.reshape(shapes[name]), want)
            functions = peer_functions(name, options.skip) if options.peers else ()
            theirs = {label: time_checked(label, f, x, want) for label, f in functions}
            listed = ", ".join(f"{label} {significant(t)}" for label, t in theirs.items())
            gain = significant(min(theirs.values()) / ours) if theirs else ""
            print_row([name, f"{tokens:,}", significant(ours), listed, gain])


if __name__ == "__main__":
    main()
