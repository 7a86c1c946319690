"""Checks benchmarks of examples/ against NumPy and the interpreter. Needs bench/ in PYTHONPATH."""

import argparse
import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

import suite
from toolchain import Failure, Runner, Toolchain, run_tests

#: A prime, so no block divides it, that spans many tiles.
LONG = 200_003
#: These call the math library in `work`, where even --fp=strict may differ from the interpreter.
USES_LIBRARY = {"fmradio"}
#: All the operators of these keep state, so they need not have kernels.
SERIAL = {"iir"}


@dataclass(frozen=True)
class Benchmark:
    name: str
    scratch: Path

    @property
    def case(self) -> suite.Case:
        return suite.CASES[self.name]

    def input(self, tokens: int) -> suite.Array:
        return suite.random_input(self.case, tokens, np.random.default_rng(tokens))

    def short_length(self) -> int:
        """An odd length that gives a fair amount of output, for the slow ways to run."""
        tokens = 1501
        while self.case.reference(self.input(tokens)).size < 100:
            tokens = 2 * tokens + 1
        return tokens

    def check(self, runner: Runner, tokens: int, *flags: str) -> suite.Array:
        data, made = self.input(tokens), self.scratch / "out.bin"
        data.tofile(self.scratch / "in.bin")
        made.unlink(missing_ok=True)
        runner.run(["--in", "in.bin", "--out", made, *flags], self.scratch)
        got = np.fromfile(made, self.case.output_type)
        if problem := suite.mismatch(got, self.case.reference(data)):
            raise Failure(f"{' '.join([runner.name, *flags])} on {tokens} tokens: {problem}")
        return got


def check_default(tools: Toolchain, name: str, flags: list[str], scratch: Path) -> None:
    benchmark = Benchmark(name, scratch)
    executable = tools.compile(suite.source(name), flags, scratch)
    short = benchmark.short_length()
    for tokens in (0, 50, short, LONG):
        benchmark.check(executable.native, tokens)
    for expansion in (1, 7):
        benchmark.check(executable.native, short, f"--expansion={expansion}")
    if executable.simulated:
        benchmark.check(executable.simulated, short)
    elif tools.oclgrind and name not in SERIAL:
        raise Failure("the program has no kernel")


def check_strict(tools: Toolchain, name: str, scratch: Path) -> None:
    benchmark = Benchmark(name, scratch)
    tokens = benchmark.short_length()
    want = benchmark.check(tools.interpreter(suite.source(name)), tokens)
    strict = tools.compile(suite.source(name), ["--fp=strict"], scratch).native
    for flags in ([], ["--expansion=7"]):
        got = benchmark.check(strict, tokens, *flags)
        if name not in USES_LIBRARY and got.tobytes() != want.tobytes():
            raise Failure(f"--fp=strict {' '.join(flags)} does not give the interpreter's bits")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    Toolchain.add_options(parser)
    parser.add_argument("names", nargs="*", default=list(suite.CASES))
    parser.add_argument("--disable", metavar="STEP", help="compile without this step")
    options = parser.parse_intermixed_args()
    tools = Toolchain.from_options(options)
    flags = [f"--disable={options.disable}"] if options.disable else []
    tests = [(name, partial(check_default, tools, name, flags)) for name in options.names]
    if not flags:
        tests += [(f"{n} --fp=strict", partial(check_strict, tools, n)) for n in options.names]
    return run_tests(tests)


if __name__ == "__main__":
    sys.exit(main())
