"""Runs a library as if it were an executable, pushing its .bin files in chunks of random sizes."""

import argparse
import random
import sys
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.recfunctions import repack_fields

import costream


def push_all(program: costream.Program, options: argparse.Namespace, made: list[Any]) -> None:
    rng = random.Random(options.expansion)
    waiting = {}
    for name, file in options.inputs:
        port = program.inputs[name]
        tokens = np.fromfile(file, repack_fields(port.token, recurse=True)).astype(port.token)
        waiting[name] = tokens.view(port.dtype).reshape(-1, *port.shape)
    iterations = options.iterations
    while iterations or any(map(len, waiting.values())):
        sizes = [0, 1, rng.randint(1, 2 * options.expansion), 4 * options.expansion]
        if iterations:
            iterations -= (count := min(iterations, rng.choice(sizes)))
            made.append(program.advance(count))
            continue
        counts = {name: rng.choice(sizes) for name in waiting}
        made.append(program.push(**{name: waiting[name][:n] for name, n in counts.items()}))
        waiting = {name: waiting[name][n:] for name, n in counts.items()}
    made.append(program.flush())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--quiet", action="store_true")
    parser.add_argument("--expansion", type=int, default=5000, help="the usual size of a chunk")
    for flag in ("--iterations", "--seed", "--threads"):
        parser.add_argument(flag, type=int, default=0)
    for flag, name in (("--in", "inputs"), ("--out", "outputs"), ("--set", "externs")):
        parser.add_argument(
            flag, dest=name, action="append", default=[], type=lambda t: t.split("=")
        )
    options = parser.parse_args()

    program = costream.load(
        options.library, device=options.device, threads=options.threads, seed=options.seed
    )
    program.set(**{name: int(value) for name, value in options.externs})
    made: list[Any] = []
    suffix = ""
    try:
        push_all(program, options, made)
    except costream.Fault as fault:
        print(fault, file=sys.stderr)
        made.append(fault.output)
        suffix = ".partial"
    for name, file in options.outputs:
        token = program.outputs[name].token
        chunks = [chunk[name] if isinstance(chunk, dict) else chunk for chunk in made]
        tokens = np.frombuffer(b"".join(chunk.tobytes() for chunk in chunks), token)
        Path(file + suffix).write_bytes(tokens.astype(repack_fields(token, recurse=True)).tobytes())
    return int(bool(suffix))


if __name__ == "__main__":
    sys.exit(main())
