#!/usr/bin/env python3
"""Times the benchmarks on one core, beside the fastest of NumPy, SciPy and GNU Radio.

    one_core.py [fir fft ...] --costreamc=build/costreamc [--page=docs/performance.md]

Without --costreamc it times only the peers. Each peer is checked against suite.py, reads its input
from memory, drops its output, and is timed at its best size of piece or buffer. Peers are timed by
CPU time and ours by the wall clock, so a busy machine counts only against ours.
"""

import argparse
import os
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import scipy
from threadpoolctl import threadpool_info, threadpool_limits

import numpy_peers
import suite
from commands import compile_examples, measure
from suite import CASES, Array
from tables import add_page_option, print_head, print_row, section, significant, times

RADIO = "GNU Radio"
TOKENS = 3 << 21
#: Each peer is checked on the output of this many tokens at the start.
SAMPLE = 3 << 17
#: The bytes of a piece for NumPy and SciPy, or of a buffer for GNU Radio.
SIZES = [1 << 16, 1 << 18, 1 << 20]
#: Timings at the best size, after one at each.
REPEATS = 2


@dataclass(frozen=True)
class Peer:
    library: str
    method: str
    output: Callable[[int], Array]
    #: Sets a run up at a size, and returns the part to time.
    prepare: Callable[[int], Callable[[], object]]


def array_peer(library: str, method: str, stages: list[numpy_peers.Stage], x: Array) -> Peer:
    def pieces(size: int) -> Iterator[Array]:
        return iter(numpy_peers.run(stages, x, size // x.itemsize))

    return Peer(
        library,
        method,
        output=lambda size: np.concatenate([piece.ravel() for piece in pieces(size)]),
        prepare=lambda size: partial(deque, pieces(size), 0),
    )


def radio_peers_for(name: str, x: Array, folder: Path) -> Iterator[Peer]:
    import radio_peers

    source, result = folder / "input", folder / "output"

    def prepare(build: radio_peers.Build, to: Path | None, size: int) -> Callable[[], None]:
        graph = radio_peers.Graph(source, size)
        return partial(graph.run, build(graph), to)

    def output(build: radio_peers.Build, size: int) -> Array:
        prepare(build, result, size)()
        return np.fromfile(result, CASES[name].output_type)

    for method, build in getattr(radio_peers, name, dict)().items():
        x.tofile(source)
        yield Peer(RADIO, method, partial(output, build), partial(prepare, build, None))


def cpu_seconds(peer: Peer, size: int) -> float:
    work = peer.prepare(size)
    start = time.process_time()
    work()
    return time.process_time() - start


def time_peer(peer: Peer, want: Array) -> float:
    """Input tokens per second."""
    seconds, size = min((cpu_seconds(peer, size), size) for size in SIZES)
    got = peer.output(size)
    if problem := suite.mismatch(got[: want.size], want):
        raise RuntimeError(f"{peer.library} ({peer.method}) is wrong: {problem}")
    if got.size * SAMPLE < 0.99 * want.size * TOKENS:
        raise RuntimeError(f"{peer.library} ({peer.method}) stopped after {got.size} values")
    return TOKENS / min(seconds, *(cpu_seconds(peer, size) for _ in range(REPEATS)))


def time_peers(name: str, with_radio: bool, folder: Path) -> dict[str, float]:
    """The rate of each library's fastest peer."""
    case = CASES[name]
    x = suite.random_input(case, TOKENS, np.random.default_rng(0))
    want = case.reference(x[: SAMPLE * case.fields])
    chains: numpy_peers.Peers = getattr(numpy_peers, name)()
    peers = [array_peer(*key, stages, x) for key, stages in chains.items()]
    if with_radio:
        peers += radio_peers_for(name, x, folder)
    best: dict[str, float] = {}
    for peer in peers:
        rate = time_peer(peer, want)
        print(f"{name}: {peer.library} ({peer.method}) {significant(rate / 1e6)}", file=sys.stderr)
        best[peer.library] = max(rate, best.get(peer.library, 0))
    return best


def prepare_libraries(with_radio: bool, folder: Path) -> dict[str, str]:
    """Pins this process and its children to one core. Returns each library's version."""
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    threadpool_limits(1)
    blas = next((found for found in threadpool_info() if found["user_api"] == "blas"), None)
    if not blas:
        raise RuntimeError("NumPy has no fast BLAS; run scripts/install-packages peers")
    versions = {
        "NumPy": f"{np.__version__} ({blas['internal_api']} {blas['version']})",
        "SciPy": scipy.__version__,
    }
    if with_radio:
        import radio_peers

        radio_peers.profile_kernels(folder)
        versions[RADIO] = radio_peers.VERSION
    return versions


def processor() -> str:
    lines = Path("/proc/cpuinfo").read_text().splitlines()
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, os.uname().machine)


def print_table(
    peers: dict[str, dict[str, float]], ours: dict[str, float], versions: dict[str, str]
) -> None:
    libraries = ", ".join(f"{library} {version}" for library, version in versions.items())
    print_head(
        f"M input tokens/s on one core of {processor()}, with\n{libraries}.",
        ["Program", *versions, *(["Ours", "Ratio"] if ours else [])],
    )
    ratios = {name: rate / max(peers[name].values()) for name, rate in ours.items()}
    for name, rates in peers.items():
        cells = [significant(rates[each] / 1e6) if each in rates else "" for each in versions]
        if ours:
            cells += [significant(ours[name] / 1e6), times(ratios[name])]
        print_row([name, *cells])
    if ours:
        print(f"\nGeometric mean: {times(geometric_mean(ratios.values()))} the best peer.")


def compare(options: argparse.Namespace, folder: Path) -> None:
    if options.costreamc:
        flags = [f"--target={options.target}"]
        programs = {folder / name: (name, flags) for name in options.names}
        compile_examples(options.costreamc.resolve(), programs)
    versions = prepare_libraries(options.gnuradio, folder)
    peers, ours = {}, {}
    for name in options.names:
        peers[name] = time_peers(name, options.gnuradio, folder)
        if options.costreamc:
            ours[name] = measure(folder / name, "host", "--threads=1")["input_tokens_per_second"]
    with section(options.page, "one-core"):
        print_table(peers, ours, versions)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", default=list(CASES), help="the benchmarks to measure")
    parser.add_argument("--costreamc", type=Path, help="time this compiler's programs too")
    parser.add_argument("--target", default="cpu", help="for costreamc (default: cpu)")
    parser.add_argument("--no-gnuradio", dest="gnuradio", action="store_false", help="skip it")
    add_page_option(parser)
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.names if name not in CASES]:
        parser.error(f"no benchmark is named {unknown[0]}; choose from {', '.join(CASES)}")
    if options.gnuradio and not find_spec("gnuradio"):
        parser.error("this Python has no GNU Radio; --no-gnuradio skips it")
    try:
        with tempfile.TemporaryDirectory() as scratch:
            compare(options, Path(scratch))
    except (RuntimeError, OSError) as error:
        sys.exit(f"one_core.py: {error}")


if __name__ == "__main__":
    main()
