#!/usr/bin/env python3
"""Times the benchmarks and their peers on this machine, and renders the figures.

report.py figures.json --costreamc=build/costreamc   measures, saves the figures, and renders them
report.py figures.json                               renders saved figures, on any machine

Rendering prints Markdown tables, and draws the speed-ups in figures.svg; with
--page=docs/performance.md it rewrites that page's tables and chart instead. The peers of peers.py
are timed if this Python has their libraries; otherwise their figures come from targets.tsv.
"""

import argparse
import csv
import json
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np

from chart import Bar, bar_chart
from commands import compile_examples, measure
from suite import CASES
from tables import add_page_option, chart_path, print_head, print_row, section, significant, times

FOLDER = Path(__file__).resolve().parent
PEER_LIBRARIES = ["cupy", "jax", "numba", "torch"]
#: The program of serial operators that is timed on each of these numbers of threads.
SERIAL, THREADS = "stages", [1, 2]
#: Its only peer is so slow that the ratio would dominate a mean.
OUTLIER = "iir"
#: Bytes per second through pinned memory on an H100, for when peers.py has not measured them.
USUAL_LINK = {"up": 55e9, "down": 55e9, "both": 32e9}

#: "benchmarks" maps a name and a mode, and "threads" a count, to what `--bench` printed.
#: "peers" maps a name to what peers.py printed.
Figures = dict[str, dict[str, Any]]


def read_targets() -> dict[str, dict[str, str]]:
    lines = (FOLDER / "targets.tsv").read_text().splitlines()
    rows = csv.DictReader((line for line in lines if not line.startswith("#")), delimiter="\t")
    return {row["name"]: row for row in rows}


def busy_share(trace: Path) -> float:
    """Of the time after the warm-up, how much the busier direction of the link has a transfer."""
    events = json.loads(trace.read_text())["traceEvents"]
    shares = [0.0]
    for track in (e for e in events if e["ph"] == "M" and e["args"]["name"].endswith("loads")):
        spans = [e for e in events if e["ph"] == "X" and e["tid"] == track["tid"]]
        if late := spans[len(spans) // 2 :]:
            elapsed = late[-1]["ts"] + late[-1]["dur"] - late[0]["ts"]
            shares.append(sum(span["dur"] for span in late) / elapsed)
    return max(shares)


def time_programs(costreamc: Path, names: list[str], flags: list[str]) -> Figures:
    figures: Figures = {"benchmarks": {}, "threads": {}, "peers": {}}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        compile_examples(costreamc, {folder / name: (name, []) for name in [*names, SERIAL]})
        for name in names:
            print(f"Timing {name}", file=sys.stderr)
            host = measure(folder / name, "host", f"--trace={folder / 'trace.json'}", *flags)
            figures["benchmarks"][name] = {
                "resident": measure(folder / name, "resident", *flags),
                "host": {**host, "busy": busy_share(folder / "trace.json")},
            }
        for count in THREADS:
            figures["threads"][str(count)] = measure(folder / SERIAL, "host", f"--threads={count}")
    return figures


def time_peers(names: list[str]) -> Iterator[dict[str, Any]]:
    command = [sys.executable, str(FOLDER / "peers.py"), "--json", *names]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as peers:
        yield from map(json.loads, peers.stdout or [])
    if peers.returncode:
        raise RuntimeError(f"peers.py exited {peers.returncode}; --no-peers skips it")


def record(options: argparse.Namespace) -> None:
    """Saves after every step, since the peers take minutes and may be cut short."""

    def save() -> None:
        options.figures.write_text(json.dumps(figures, indent=1) + "\n")

    figures = time_programs(options.costreamc.resolve(), options.names, shlex.split(options.run))
    save()
    if options.peers and all(map(find_spec, PEER_LIBRARIES)):
        for peers in time_peers(options.names):
            figures["peers"][peers["name"]] = peers
            save()


@dataclass(frozen=True)
class Row:
    """One benchmark. Rates are in G input tokens/s."""

    name: str
    limit: float
    peer_name: str
    peer: float
    peer_was_timed: bool
    ours: float
    target: float
    host_gigabytes: float
    link_share: float
    busy_share: float

    @property
    def ratio(self) -> float:
        return self.ours / self.peer

    @property
    def peer_label(self) -> str:
        return self.peer_name + ("" if self.peer_was_timed else "†")


def link_share(name: str, run: dict[str, Any], link: dict[str, float]) -> float:
    """The part of each second that the link needs for what `run` moved in it."""
    case = CASES[name]
    up = run["input_tokens_per_second"] * case.fields * np.dtype(case.input_type).itemsize
    down = run["bytes_per_second"] - up
    return min(up, down) / link["both"] + abs(up - down) / link["up" if up > down else "down"]


def make_row(target: dict[str, str], figures: Figures) -> Row:
    name = target["name"]
    ours, peers = figures["benchmarks"][name], figures["peers"].get(name, {})
    timed = peers.get("rates")
    rates = timed or {target["best_peer"]: float(target["peer"])}
    best = max(rates, key=lambda label: rates[label])
    return Row(
        name=name,
        limit=peers["limit"] if timed else float(target["limit"]),
        peer_name=best,
        peer=rates[best],
        peer_was_timed=bool(timed),
        ours=ours["resident"]["input_tokens_per_second"] / 1e9,
        target=float(target["target"]),
        host_gigabytes=ours["host"]["bytes_per_second"] / 1e9,
        link_share=link_share(name, ours["host"], peers.get("link", USUAL_LINK)),
        busy_share=ours["host"]["busy"],
    )


def mean_ratio(rows: Iterable[Row]) -> str:
    return times(geometric_mean(row.ratio for row in rows))


def summary(rows: list[Row]) -> str:
    others = [row for row in rows if row.name != OUTLIER]
    without = f", or {mean_ratio(others)} without {OUTLIER}" if 0 < len(others) < len(rows) else ""
    return f"Geometric mean: {mean_ratio(rows)}{without}."


def footnotes(rows: list[Row]) -> list[str]:
    if all(row.peer_was_timed for row in rows):
        return []
    return ["† The peer and the limit are those of bench/targets.tsv, for an H100."]


def print_benchmarks(rows: list[Row], device: str) -> None:
    resident_heads = ["Program", "Limit", "Best peer", "Peer", "Ours", "Ratio", "Target"]
    print_head(
        f"G input tokens/s on {device}, with the data on the device. The last three columns\n"
        "are `--bench=host`: input and output together, their share of the link's limit, and the\n"
        "share of the time for which a trace shows the busier direction transferring.",
        [*resident_heads, "Host GB/s", "Link", "Busy"],
    )
    for row in rows:
        limit, peer, ours, host = map(
            significant, [row.limit, row.peer, row.ours, row.host_gigabytes]
        )
        resident = [limit, row.peer_label, peer, ours, times(row.ratio), f"{row.target:g}"]
        print_row([row.name, *resident, host, f"{row.link_share:.0%}", f"{row.busy_share:.0%}"])
    print("", summary(rows), *footnotes(rows), sep="\n")


def print_link(peers: dict[str, Any]) -> None:
    link = next((timed["link"] for timed in peers.values() if "link" in timed), USUAL_LINK)
    up, down, both = (significant(link[way] / 1e9) for way in ("up", "down", "both"))
    print(f"The link's limit is {up} GB/s up, {down} down, or {both} each way at once.")


def print_threads(runs: dict[str, Any]) -> None:
    rates = {count: run["input_tokens_per_second"] for count, run in runs.items()}
    print_head(f"examples/{SERIAL}.cos, `--bench=host`:", ["`--threads`", "M tokens/s", "Ratio"])
    for count, rate in rates.items():
        print_row([count, significant(rate / 1e6), times(rate / rates["1"])])


def render(path: Path, page: Path | None) -> None:
    figures: Figures = json.loads(path.read_text())
    benchmarks = figures["benchmarks"]
    rows = [make_row(row, figures) for name, row in read_targets().items() if name in benchmarks]
    # A program with no kernels names the host, so the commonest name is the device's.
    devices = [modes["resident"]["device"] for modes in benchmarks.values()]
    device = max(devices, key=devices.count)
    with section(page, "suite"):
        print_benchmarks(rows, device)
        print_link(figures["peers"])
    with section(page, "threads"):
        print_threads(figures["threads"])

    ranked = sorted(rows, key=lambda row: -row.ratio)
    bars = [Bar(row.name, row.ratio, times(row.ratio), row.peer_label) for row in ranked]
    title = f"Speed-up over the best peer, on {device} (log scale)"
    chart = bar_chart(title, bars, [summary(rows), *footnotes(rows)])
    chart_path(path, page, "suite").write_text(chart, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    known = list(read_targets())
    parser.add_argument("figures", type=Path, metavar="FIGURES.json")
    parser.add_argument("names", nargs="*", default=known, help="the benchmarks to measure")
    parser.add_argument("--costreamc", type=Path, help="measure first, with this compiler")
    parser.add_argument("--no-peers", dest="peers", action="store_false", help="skip peers.py")
    parser.add_argument("--run", default="", metavar="FLAGS", help="for every benchmark")
    add_page_option(parser)
    options = parser.parse_intermixed_args()
    if options.figures.suffix != ".json":
        parser.error("the name of the figures must end in .json")
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no benchmark is named {unknown[0]}; choose from {', '.join(known)}")
    try:
        if options.costreamc:
            options.figures.parent.mkdir(parents=True, exist_ok=True)
            record(options)
        render(options.figures, options.page)
    except (RuntimeError, OSError, json.JSONDecodeError) as error:
        sys.exit(f"report.py: {error}")


if __name__ == "__main__":
    main()
