"""Compiles random programs, and compares their output with the interpreter's.

Program N is the same on every run, so `--seed N --count 1 --keep DIR` repeats a failure and leaves
its source, kernels and data in DIR/N. A smaller --size finds smaller failures.
"""

import argparse
import random
import shlex
import shutil
import sys
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from random_programs import Program, Stream, random_program
from toolchain import Failure, Runner, Toolchain, run_tests

Tokens = NDArray[Any]
#: Batches in a run with a set expansion, at most; each costs a launch of every kernel.
MOST_BATCHES = 300


def layout(port: Stream) -> np.dtype[Any]:
    return np.dtype([(scalar.text, scalar.type.code) for scalar in port.token.scalars()])


def write_inputs(program: Program, length: int, rng: random.Random, folder: Path) -> None:
    numbers = np.random.default_rng(rng.getrandbits(64))
    for port in program.inputs:
        count = length + rng.randrange(length // 8 + 1)  # Ports need not end together.
        tokens = np.frombuffer(numbers.bytes(count * layout(port).itemsize), layout(port)).copy()
        for scalar in port.token.scalars():
            if scalar.type.is_float:
                tokens[scalar.text] = numbers.uniform(-1, 1, count)
        tokens.tofile(folder / f"{port.name}.bin")


def run(runner: Runner, program: Program, flags: list[str], folder: Path) -> list[Tokens]:
    ports = [f"--in={port.name}={port.name}.bin" for port in program.inputs]
    files = [folder / f"{port.name}.{runner.name}.bin" for port in program.outputs]
    for port, file in zip(program.outputs, files, strict=True):
        file.unlink(missing_ok=True)
        ports.append(f"--out={port.name}={file.name}")
    runner.run(ports + flags, folder)
    return [np.fromfile(f, layout(port)) for port, f in zip(program.outputs, files, strict=True)]


def mismatches(got: Tokens, want: Tokens, tolerance: float) -> NDArray[np.bool_]:
    if tolerance:
        return ~(np.abs(got - want) <= tolerance * np.abs(want).max(initial=1))
    # IEEE 754 leaves the bits of a NaN open.
    bits = f"u{want.itemsize}"
    return (got.view(bits) != want.view(bits)) & ~(np.isnan(got) & np.isnan(want))


def difference(port: Stream, got: Tokens, want: Tokens, tolerance: float | None) -> str | None:
    """With no tolerance at all, only the lengths are compared."""
    if len(got) != len(want):
        return f"{port.name} has {len(got)} tokens, expected {len(want)}"
    if tolerance is None:
        return None
    for scalar in port.token.scalars():
        a, b = got[scalar.text], want[scalar.text]
        if len(wrong := np.flatnonzero(mismatches(a, b, tolerance))):
            return (
                f"{port.name}[{wrong[0]}]{scalar.text} is {a[wrong[0]]}, expected {b[wrong[0]]}; "
                f"{len(wrong)} of {len(want)} differ, at {wrong[:12].tolist()}"
            )
    return None


def check_program(tools: Toolchain, seed: int, size: int, flags: list[str], folder: Path) -> None:
    rng = random.Random(seed)
    program = random_program(rng, size)
    source = folder / "program.cos"
    source.write_text(program.text)
    strict = tools.compile(source, ["--fp=strict", *flags], folder).native
    fast = tools.compile(source, flags, folder)

    def interpret(length: int) -> list[Tokens]:
        write_inputs(program, length, rng, folder)
        return run(tools.interpreter(source), program, [], folder)

    def compare(runner: Runner, want: list[Tokens], *args: str) -> None:
        mode, tolerance = ("strict", 0.0) if runner is strict else ("fast", program.tolerance)
        got = run(runner, program, list(args), folder)
        for port, a, b in zip(program.outputs, got, want, strict=True):
            if problem := difference(port, a, b, tolerance):
                raise Failure(f"{' '.join([runner.name, f'--fp={mode}', *args])}: {problem}")

    # Deep windows and decimation can swallow thousands of tokens before the first output.
    length = rng.randint(1000, 4000)
    while min(map(len, want := interpret(length))) < 50:
        if length > 5_000_000:
            raise Failure(f"the interpreter gives next to no output for {length} tokens")
        length *= 3
    compare(strict, want)
    for expansion in (rng.randint(1, 4), rng.randint(5, 200)):
        compare(strict, want, f"--expansion={max(expansion, length // MOST_BATCHES)}")
    if fast.simulated:
        compare(fast.simulated, want)
    compare(strict, interpret(rng.randrange(length // 4)), "--expansion=1")
    want = interpret(length + rng.randint(10_000, 30_000))
    compare(strict, want)
    if program.tolerance is not None:
        compare(fast.native, want, f"--expansion={rng.randint(100, 5000)}")


def check_seed(options: argparse.Namespace, seed: int, folder: Path) -> None:
    flags = shlex.split(options.compile)
    try:
        check_program(Toolchain.from_options(options), seed, options.size, flags, folder)
    except Failure:
        if options.keep:
            shutil.copytree(folder, options.keep / str(seed), dirs_exist_ok=True)
        raise


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    Toolchain.add_options(parser)
    parser.add_argument("--seed", type=int, default=0, help="the number of the first program")
    parser.add_argument("--count", type=int, default=10)
    parser.add_argument("--size", type=int, default=10, help="operators in a program, roughly")
    parser.add_argument("--compile", default="", metavar="FLAGS", help="more compiler flags")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="where to leave failing programs")
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.count)
    return run_tests((f"--seed {seed}", partial(check_seed, options, seed)) for seed in seeds)


if __name__ == "__main__":
    sys.exit(main())
