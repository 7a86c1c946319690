#!/usr/bin/env python3
"""Times programs on 1 to N ranks of one core each, and projects the cost model to many GPUs.

scaling.py build/scaling.json --costreamc=build/costreamc [--page=docs/scaling.md]

Without --costreamc it renders saved figures. Each part that is run replaces its own.
"""

import argparse
import json
import os
import shlex
import tempfile
import time
from pathlib import Path
from typing import Any

from commands import EXAMPLES, call, compile_examples
from tables import add_page_option, print_head, print_row, section, significant, times

#: A program, and the way that it is divided.
RATES = [
    ("cipher", "ranges"),
    ("filterbank", "ranges"),
    ("cipher", "batches"),
    ("stages", "stages"),
]
FILE_PROGRAM = "cipher"
FILE_BYTES = 2 << 30

GPUS, NODES = 8, 64
#: What the projection assumes, in bytes a second. The first two are the cost model's.
ONE_WAY, EACH_WAY = 55e9, 48e9
NODE_MEMORY = 400e9
NODE_NETWORK = 25e9
FILE_SYSTEM = 1e12

Figures = dict[str, Any]


def launch(options: argparse.Namespace, ranks: int, program: Path, *flags: str | Path) -> str:
    launcher = [*shlex.split(options.launch), "-n", str(ranks)]
    return call(*launcher, program, "--threads=1", *flags).stdout


def measure_rates(options: argparse.Namespace, scratch: Path) -> Figures:
    names = {name for name, _ in RATES}
    compile_examples(options.costreamc, {scratch / n: (n, ["--target=cpu"]) for n in names})

    def rate(name: str, way: str, ranks: int) -> float:
        flags = ["--bench=host", f"--ranks={'auto' if way == 'ranges' else way}"]
        report = json.loads(launch(options, ranks, scratch / name, *flags))
        if report.get("division", way) != way:
            raise RuntimeError(f"{name} ran in {report['division']}, not in {way}")
        return float(report["input_tokens_per_second"])

    return {
        f"{name}, in {way}": {str(ranks): rate(name, way, ranks) for ranks in options.ranks}
        for name, way in RATES
    }


def measure_files(options: argparse.Namespace, scratch: Path) -> Figures:
    program, given, made = scratch / FILE_PROGRAM, scratch / "in.bin", scratch / "out.bin"
    compile_examples(options.costreamc, {program: (FILE_PROGRAM, ["--target=cpu"])})

    def seconds(ranks: int) -> float:
        start = time.perf_counter()
        launch(options, ranks, program, "--in", given, "--out", made)
        taken = time.perf_counter() - start
        made.unlink()
        return taken

    given.write_bytes(b"")
    figures = {"no input": {str(ranks): seconds(ranks) for ranks in options.ranks}}
    given.write_bytes(os.urandom(1 << 20) * (FILE_BYTES >> 20))
    figures[f"{FILE_BYTES >> 30} GiB"] = {str(ranks): seconds(ranks) for ranks in options.ranks}
    return figures


def read_model(options: argparse.Namespace, scratch: Path) -> Figures:
    """For each benchmark, the model's seconds and the bytes for each input token."""
    targets = (Path(__file__).parent / "targets.tsv").read_text(encoding="utf-8").splitlines()
    figures = {}
    for name in [line.split()[0] for line in targets[2:]]:
        call(options.costreamc, "graph", EXAMPLES / f"{name}.cos", "-o", scratch / "graph.json")
        graph = json.loads((scratch / "graph.json").read_text(encoding="utf-8"))
        nodes, regions = graph["nodes"], graph["regions"]
        on_gpu = [regions[node["region"]]["device"] != "host" for node in nodes]
        tokens = sum(node["repetitions"] for node in nodes if not node["inputs"])
        up, down = (
            sum(e["bytes"] for e in graph["edges"] if on_gpu[e[to]] and not on_gpu[e[origin]])
            for origin, to in (("from", "to"), ("to", "from"))
        )
        stages = [region for region in regions if region["device"] == "host"]
        inner = [r for r in stages if nodes[r["nodes"][0]]["kind"] not in ("input", "output")]
        figures[name] = {
            "gpu": sum(region["seconds"] for region in regions if region not in stages) / tokens,
            "serial": max((region["seconds"] for region in inner), default=0) / tokens,
            "up": up / tokens,
            "down": down / tokens,
        }
    return figures


def project(load: Figures, gpus: int, nodes: int, data: str) -> str:
    """The rate that the busiest resource allows, and its name. `gpus` are those of one node."""
    up, down = load["up"], load["down"]
    seconds = {"GPUs": load["gpu"] / (gpus * nodes), "serial": load["serial"]}
    if data != "device" or load["serial"]:
        link = min(up, down) / EACH_WAY + abs(up - down) / ONE_WAY
        seconds["link" if gpus == 1 else "links"] = link / (gpus * nodes)
        seconds["memory"] = (up + down) / (NODE_MEMORY * nodes)
    if data == "files":
        seconds["network"] = max(up, down) / (NODE_NETWORK * nodes)
        seconds["files"] = (up + down) / FILE_SYSTEM
    if nodes > 1 and (data == "leader" or load["serial"]):
        seconds["rank 0"] = max(up, down) / NODE_NETWORK
    bound = max(seconds, key=lambda resource: seconds[resource])
    return f"{significant(1e-9 / seconds[bound])} {bound}"


def print_rates(rates: Figures) -> None:
    counts = list(next(iter(rates.values())))
    caption = "M input tokens/s by the number of ranks, and the speed-up over the first column:"
    print_head(caption, ["Program", *counts])
    for name, row in rates.items():
        cells = [f"{significant(row[n] / 1e6)} ({times(row[n] / row[counts[0]])})" for n in counts]
        print_row([name, *cells])


def print_files(files: Figures) -> None:
    caption = f"Seconds for the whole of `mpirun`, with {FILE_PROGRAM} from a file to a file:"
    print_head(caption, ["Input", *next(iter(files.values()))])
    for name, row in files.items():
        print_row([name, *map(significant, row.values())])


def print_model(model: Figures) -> None:
    cases = {
        "1 GPU, host memory": (1, 1, "host"),
        f"{GPUS} GPUs, on device": (GPUS, 1, "device"),
        f"{GPUS} GPUs, host memory": (GPUS, 1, "host"),
        f"{NODES} nodes, shared files": (GPUS, NODES, "files"),
        f"{NODES} nodes, through rank 0": (GPUS, NODES, "leader"),
    }
    caption = (
        f"Assumed: {NODE_MEMORY / 1e9:.0f} GB/s of memory and {NODE_NETWORK / 1e9:.0f} GB/s of "
        f"network each way for a node, and {FILE_SYSTEM / 1e9:,.0f} GB/s for the file system.\n"
        "Projected G input tokens/s by where the data lies, each with what bounds it:"
    )
    print_head(caption, ["Program", *cases])
    for name, load in model.items():
        print_row([name, *(project(load, *case) for case in cases.values())])


PARTS = {
    "rates": (measure_rates, print_rates),
    "files": (measure_files, print_files),
    "projection": (read_model, print_model),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("figures", type=Path)
    parser.add_argument("--costreamc", type=Path)
    parser.add_argument("--parts", nargs="+", choices=list(PARTS), default=list(PARTS))
    parser.add_argument("--ranks", nargs="+", type=int, default=[1, 2, 4, 8, 16])
    parser.add_argument("--launch", default="mpirun --bind-to core", metavar="COMMAND")
    add_page_option(parser)
    options = parser.parse_args()
    path = options.figures
    figures = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    for part in options.parts:
        measure, show = PARTS[part]
        if options.costreamc:
            with tempfile.TemporaryDirectory() as scratch:
                figures[part] = measure(options, Path(scratch))
            path.write_text(json.dumps(figures), encoding="utf-8")
        if part in figures:
            with section(options.page, part):
                show(figures[part])


if __name__ == "__main__":
    main()
