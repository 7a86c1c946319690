"""Checks scans over millions of tokens: floats against `long double`, and integers exactly."""

import argparse
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
from scipy.signal import lfilter

from state import Section
from toolchain import Failure, Toolchain, execute, run_tests

TOKENS = 2_000_003
#: How many times the interpreter's error is allowed.
ALLOWANCE = 2


@dataclass(frozen=True)
class Filter:
    """A line as in state.txt, with {b0} and so on for the coefficients of its transfer function."""

    line: str
    b: tuple[float, ...]
    a: tuple[float, ...]


def notch(line: str, angle: float, radius: float) -> Filter:
    twice_cosine = 2 * np.cos(angle)
    return Filter(line, (1, -twice_cosine, 1), (1, -twice_cosine * radius, radius**2))


DIRECT = (
    "{T} x1, x2, y1, y2; :: y = x + {b1} * x1 + x2 - {a1} * y1 - {a2} * y2;"
    "x2 = x1; x1 = x; y2 = y1; y1 = y;"
)
TRANSPOSED = "{T} p, q; :: y = x + p; p = {b1} * x - {a1} * y + q; q = x - {a2} * y;"
RESONATOR = "{T} y1, y2; :: y = x - {a1} * y1 - {a2} * y2; y2 = y1; y1 = y;"
FILTERS = (
    Filter("{T} s; :: y = s = x - {a1} * s;", (1,), (1, -0.99999)),
    Filter("{T} s, last; :: y = s = x - last - {a1} * s; last = x;", (1, -1), (1, -0.9999)),
    Filter("{T} v, s; :: v += x; y = s += v;", (1,), (1, -2, 1)),
    Filter(RESONATOR, (1,), (1, -2 * np.cos(0.003), 1)),
    notch(DIRECT, 0.0065, 0.9999),
    notch(TRANSPOSED, 0.0065, 0.9999),
)


def check(tools: Toolchain, scalar: str, filters: tuple[Filter, ...], folder: Path) -> None:
    dtype, suffix = (np.float32, "f") if scalar == "float" else (np.float64, "")
    lines = [
        each.line.format(
            T=scalar,
            **{
                f"{name}{index}": f"({float(dtype(value)).hex()}{suffix})"
                for name, values in (("a", each.a), ("b", each.b))
                for index, value in enumerate(values)
            },
        )
        for each in filters
    ]
    source = folder / "program.cos"
    source.write_text(Section("accuracy", scalar, lines).program(with_neighbours=False))
    said = execute([tools.costreamc, "explain", source], folder).stdout
    if said.count("\n  scan ") != len(filters):
        raise Failure(f"not every operator is a scan:\n{said}")
    compiled = tools.compile(source, [], folder).native

    # An offset makes sums large and differences cancel.
    tokens = np.random.default_rng(1).uniform(2, 4, TOKENS).astype(dtype)
    tokens.tofile(folder / "in.bin")
    exact = np.column_stack(
        [
            lfilter(*(np.array(v, dtype).astype(np.longdouble) for v in (each.b, each.a, tokens)))
            for each in filters
        ]
    )
    errors = []
    for runner, batch in ((tools.interpreter(source), 1), (compiled, TOKENS), (compiled, 5003)):
        runner.run(["--in=in.bin", "--out=out.bin", f"--expansion={batch}"], folder)
        got = np.fromfile(folder / "out.bin", dtype).reshape(exact.shape)
        errors.append(np.sqrt(np.mean((got - exact) ** 2, axis=0)))
    for line, plain, *scanned in zip(lines, *errors, strict=True):
        print(f"{plain:8.1e} in the interpreter, {max(scanned):8.1e} compiled: {line}")
        if not all(error <= ALLOWANCE * plain for error in scanned):
            raise Failure(f"{line}\nis less accurate than in the interpreter")


def check_long_launch(tools: Toolchain, folder: Path) -> None:
    """One batch of more tiles than the carry kernel takes in a round."""
    source = folder / "program.cos"
    source.write_text(
        "composite Main(input stream<unsigned char x> In, output stream<unsigned x> Out) {"
        "Out = Twice(In) { unsigned v = 1, s; work { v += In[0].x; Out[0].x = s += v; } }; }"
    )
    tokens = np.random.default_rng(1).integers(256, size=4500 * 4096, dtype="u1")
    tokens.tofile(folder / "in.bin")
    args = ["--in=in.bin", "--out=out.bin", f"--expansion={len(tokens)}"]
    tools.compile(source, [], folder).native.run(args, folder)
    want = np.cumsum(1 + np.cumsum(tokens, dtype="u4"), dtype="u4")
    if not np.array_equal(np.fromfile(folder / "out.bin", "u4"), want):
        raise Failure("the sums of sums differ from NumPy's")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    Toolchain.add_options(parser)
    tools = Toolchain.from_options(parser.parse_args())
    return run_tests(
        [
            ("float", partial(check, tools, "float", FILTERS)),
            ("double", partial(check, tools, "double", FILTERS[::3])),
            ("long launch", partial(check_long_launch, tools)),
        ]
    )


if __name__ == "__main__":
    sys.exit(main())
