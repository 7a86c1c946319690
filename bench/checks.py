#!/usr/bin/env python3
"""Prints what the checks of indices and divisors cost, as a Markdown table.

Each program is built as usual and, if any check is left in it, again with every check made to pass.
The compiler has no flag for that: this script edits the generated code on its way to the C++
compiler. A program with no check left is the same program either way, and is not timed.

checks.py DIR --costreamc=build/costreamc [--target=cpu]
"""

import argparse
import os
import re
import shlex
import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from commands import EXAMPLES, call, measure
from tables import print_head, print_row, significant

HERE = Path(__file__).resolve().parent
SUITE = re.findall(r"(?m)^([a-z]+)\t\d", (HERE / "targets.tsv").read_text())
#: The suite, and programs whose indices or divisors come from their input.
SOURCES = [EXAMPLES / f"{name}.cos" for name in SUITE] + sorted(HERE.glob("checks/*.cos"))
CHECK = re.compile(r"\bchecked_(?:index|divisor)\w*\(")
#: The start of a check's definition, and its condition.
CONDITION = re.compile(r"(static inline .* checked_(?:index|divisor).*\n  if )\(.*\)")
#: Stands in for the C++ compiler, in the folder that holds the generated code.
WRAPPER = "--as-compiler"
ROUNDS = 3


def generated_code(folder: Path) -> list[Path]:
    return [*folder.glob("*.cl"), *folder.glob("*.cpp")]


def compile_unchecked(command: list[str]) -> None:
    for path in generated_code(Path()):
        path.write_text(CONDITION.sub(r"\1(1)", path.read_text()))
    os.execvp(command[0], command)


def build(compiler: list[str], source: Path, program: Path) -> int:
    """Gives the number of checks in the generated code."""
    kept = program.with_suffix(".sources")
    call(*compiler, source, "-o", program, f"--emit-dir={kept}")
    code = "".join(path.read_text() for path in generated_code(kept))
    checks = len(CHECK.findall(code)) - len(CONDITION.findall(code))
    if checks:
        if not CONDITION.search(code):
            raise RuntimeError(f"cannot find the definitions of the checks in {kept}")
        wrapper = f"CXX={sys.executable} {__file__} {WRAPPER} {os.environ.get('CXX', 'c++')}"
        call("env", wrapper, *compiler, source, "-o", program.with_suffix(".unchecked"))
    return checks


def compare(program: Path, flags: list[str]) -> list[str]:
    def rate(path: Path) -> float:
        return measure(path, "resident", *flags)["input_tokens_per_second"] / 1e9

    rounds = [(rate(program), rate(program.with_suffix(".unchecked"))) for _ in range(ROUNDS)]
    checked, unchecked = (statistics.median(rates) for rates in zip(*rounds, strict=True))
    return [significant(checked), significant(unchecked), f"{unchecked / checked - 1:.1%}"]


def main() -> None:
    if sys.argv[1:2] == [WRAPPER]:
        compile_unchecked(sys.argv[2:])
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path, metavar="DIR", help="for the programs")
    parser.add_argument("--costreamc", required=True)
    parser.add_argument("--target", default="opencl")
    parser.add_argument("--run", default="", metavar="FLAGS", help="for every program")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    compiler = [options.costreamc, f"--target={options.target}"]
    programs = {options.folder.resolve() / source.stem: source for source in SOURCES}
    try:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            counts = list(pool.map(lambda path: build(compiler, programs[path], path), programs))
        print_head("G input tokens/s:", ["", "Checks", "With them", "Without", "Cost"])
        for program, checks in zip(programs, counts, strict=True):
            cells = compare(program, shlex.split(options.run)) if checks else ["", "", "0"]
            print_row([program.name, str(checks), *cells])
    except (RuntimeError, OSError) as error:
        sys.exit(f"checks.py: {error}")


if __name__ == "__main__":
    main()
