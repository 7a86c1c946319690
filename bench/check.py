#!/usr/bin/env python3
"""Compiles each benchmark, runs it on random input of an awkward length, and compares with NumPy.

check.py build/costreamc [fir fft ...] [--compile=--fp=strict] [--run=--expansion=3] [--speed]
"""

import argparse
import shlex
import sys
import tempfile
from pathlib import Path

import numpy as np

import suite
from commands import call, measure


def check(name: str, options: argparse.Namespace, scratch: Path) -> str:
    program, given, made = scratch / "program", scratch / "in.bin", scratch / "out.bin"
    case, flags = suite.CASES[name], shlex.split(options.run)
    call(options.costreamc, suite.source(name), *shlex.split(options.compile), "-o", program)
    rng = np.random.default_rng(options.seed)
    tokens = options.tokens + (0 if options.exact else int(rng.integers(4096)))
    data = suite.random_input(case, tokens, rng)
    data.tofile(given)
    said = call(*shlex.split(options.launch), program, "--in", given, "--out", made, *flags).stderr
    if problem := suite.mismatch(np.fromfile(made, case.output_type), case.reference(data)):
        raise RuntimeError(f"on {tokens} tokens, --seed={options.seed}: {problem}")
    report = "ok"
    for mode in ("resident", "host") if options.speed else ():
        rate = measure(program, mode, *flags)["input_tokens_per_second"]
        report += f"  {mode} {rate / 1e9:8.2f} G tokens/s"
    return f"{report}  [{' '.join(said.split())[:80]}]"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("costreamc")
    parser.add_argument("names", nargs="*", default=list(suite.CASES))
    parser.add_argument("--compile", default="", metavar="FLAGS", help="for the compiler")
    parser.add_argument("--run", default="", metavar="FLAGS", help="for the program")
    parser.add_argument("--launch", default="", metavar="COMMAND", help="starts the program")
    parser.add_argument("--tokens", type=int, default=1_000_000)
    parser.add_argument("--exact", action="store_true", help="add no random extra to --tokens")
    parser.add_argument("--seed", type=int, default=int(np.random.default_rng().integers(2**31)))
    parser.add_argument("--speed", action="store_true", help="also print the --bench figures")
    options = parser.parse_intermixed_args()
    if unknown := [name for name in options.names if name not in suite.CASES]:
        parser.error(f"no benchmark is named {unknown[0]}; choose from {', '.join(suite.CASES)}")
    return options


def main() -> int:
    options = parse_options()
    failed = []
    for name in options.names:
        with tempfile.TemporaryDirectory() as scratch:
            try:
                report = check(name, options, Path(scratch))
            except (RuntimeError, OSError) as error:
                report = f"FAILED {error}"
                failed.append(name)
        print(f"{name:12s} {report}", flush=True)
    total = len(options.names)
    print(f"{total - len(failed)} of {total} right", *(["; failed:", *failed] if failed else []))
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
