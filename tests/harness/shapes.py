"""Checks kernels that only large windows and firings get, against the interpreter.

A program of tests/shapes says `// SHAPE: STEP INPUT OUTPUT COUNT`: the step that it is meant for,
NumPy's names for the scalars of its ports, and how many to give it. Needs bench/ in PYTHONPATH.
"""

import argparse
import re
import sys
from functools import partial
from pathlib import Path

import numpy as np

import suite
from toolchain import Failure, Runner, Toolchain, execute, run_tests

HEADER = re.compile(r"// SHAPE: ([a-z-]+) (\w+) (\w+) (\d+)")


def check(tools: Toolchain, source: Path, scratch: Path) -> None:
    header = HEADER.search(source.read_text())
    if not header:
        raise Failure("it has no SHAPE line")
    step, given, made, count = header.groups()
    data = suite.random_input(
        suite.Case(given, 1, made, np.copy), int(count), np.random.default_rng(1)
    )
    if data.dtype.kind == "f":
        data[len(data) * 6 // 7] = np.nan
    data.tofile(scratch / "in.bin")

    def output_of(runner: Runner, *flags: str) -> suite.Array:
        runner.run(["--in", "in.bin", "--out", "out.bin", *flags], scratch)
        return np.fromfile(scratch / "out.bin", made)

    def explanation(*flags: str) -> str:
        return execute([tools.costreamc, "explain", source, *flags], scratch).stdout

    if explanation() == explanation(f"--disable={step}"):
        raise Failure(f"{step} does nothing to it")
    want = output_of(tools.interpreter(source))
    executable = tools.compile(source, [], scratch)
    runs = [(executable.native, []), (executable.native, ["--expansion=1"])]
    for runner, flags in runs + ([(executable.simulated, [])] if executable.simulated else []):
        got = output_of(runner, *flags)
        if not np.array_equal(np.isnan(got), np.isnan(want)):
            raise Failure(
                f"{runner.name} {flags}: the outputs, or those that a NaN reaches, differ"
            )
        if problem := suite.mismatch(np.nan_to_num(got), np.nan_to_num(want)):
            raise Failure(f"{runner.name} {flags}: {problem}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    Toolchain.add_options(parser)
    parser.add_argument("sources", nargs="+", type=Path)
    options = parser.parse_intermixed_args()
    tools = Toolchain.from_options(options)
    return run_tests((path.name, partial(check, tools, path.resolve())) for path in options.sources)


if __name__ == "__main__":
    sys.exit(main())
