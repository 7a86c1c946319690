"""Compares the large firings of tests/loops.txt with the interpreter, a section in each program."""

import argparse
import re
import sys
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from toolchain import ROOT, Failure, Runner, Toolchain, execute, run_tests

LENGTH = 1080
HEAD = f"""#define N {LENGTH}
#define H 30
#define W (N / H)
extern int unknown;
int clamp(int v, int most) {{ if (v < 0) return 0; if (v > most) return most; return v; }}
int ifOdd(int v) {{ if (v & 1) return v; }}
"""
#: Reading `unknown` keeps a firing from being unrolled, as its size would in a real program.
OPERATOR = """
composite Case{number}(input stream<T x> In, output stream<T x> Out) {{
  Out = Case{number}(In) {{
    {state}
    work {{ int unused = unknown; {work} }}
    window {{ In tumbling(N); Out tumbling(N); }}
  }};
}}"""
MAIN = """
composite Main(input stream<T x> In, output stream<T x> Out) {{
  Out = splitjoin(In) {{ split duplicate(); {adds} join roundrobin(N); }};
}}"""
DTYPES = {"char": "i1", "short": "i2", "int": "i4", "float": "f4"}
SPREAD = r"^(?!.*in order).* over "
#: Of a case's largest output, for floats under --fp=fast.
TOLERANCE = 1e-5


@dataclass
class Section:
    name: str
    type: str
    cases: list[str] = field(default_factory=list)

    def program(self) -> str:
        text = f"{HEAD}typedef {self.type} T;"
        for number, case in enumerate(self.cases):
            state, _, work = case.partition("::")[0].rpartition("$")
            text += OPERATOR.format(number=number, state=state, work=work)
        return text + MAIN.format(adds="".join(f"add Case{n}();" for n in range(len(self.cases))))


def read_sections() -> dict[str, Section]:
    sections: list[Section] = []
    for line in (ROOT / "tests/loops.txt").read_text().splitlines():
        if line.startswith("["):
            name, scalar = line.strip("[]").split()
            sections.append(Section(name, scalar))
        elif line.startswith(" "):
            sections[-1].cases[-1] += "\n" + line
        elif line and not line.startswith("#"):
            sections[-1].cases.append(line)
    return {section.name: section for section in sections}


def check_explanations(section: Section, said: str) -> None:
    for number, case in enumerate(section.cases):
        paragraph = next(part for part in said.split("\n\n") if f" Case{number} (" in part)
        pattern = case.partition("::")[2].strip() or SPREAD
        if not re.search(pattern, paragraph, re.DOTALL):
            raise Failure(f"{case}\nis not explained by /{pattern}/:\n{paragraph}")


def check_section(
    tools: Toolchain, section: Section, flags: list[str], explains: bool, folder: Path
) -> None:
    source = folder / "program.cos"
    source.write_text(section.program())
    if explains:
        check_explanations(section, execute([tools.costreamc, "explain", source], folder).stdout)
    compiled = tools.compile(source, flags, folder)
    dtype, is_float = np.dtype(DTYPES[section.type]), section.type == "float"

    def run(runner: Runner, *args: str) -> NDArray[Any]:
        runner.run(["--in=in.bin", "--out=out.bin", *args], folder)
        tokens = np.fromfile(folder / "out.bin", dtype)
        return tokens.astype("f8").reshape(-1, len(section.cases), LENGTH)

    runs = [(compiled.native, 11, ["--expansion=3"]), (compiled.simulated, 2, [])]
    for runner, firings, args in runs:
        if not runner:
            continue
        tokens = np.random.default_rng(firings).uniform(-1, 1, firings * LENGTH + 5)
        scale = 1 if is_float else 2 ** (8 * dtype.itemsize - 1)
        (tokens * scale).astype(dtype).tofile(folder / "in.bin")
        want, got = run(tools.interpreter(source)), run(runner, *args)
        if got.shape != want.shape:
            raise Failure(f"{runner.name} gave {got.size} tokens, expected {want.size}")
        for number, case in enumerate(section.cases):
            a, b = got[:, number].ravel(), want[:, number].ravel()
            tolerance = TOLERANCE * np.abs(b).max() * (is_float and "--fp=strict" not in flags)
            if len(wrong := np.flatnonzero(~(np.abs(a - b) <= tolerance))):
                at = wrong[0]
                raise Failure(f"{case}\n{runner.name}: [{at}] is {a[at]}, not {b[at]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    Toolchain.add_options(parser)
    parser.add_argument("sections", nargs="+")
    parser.add_argument("--disable", help="steps to compile without")
    options = parser.parse_args()
    tools = Toolchain.from_options(options)
    flags = [f"--disable={options.disable}"] if options.disable else []
    tests = []
    for section in map(read_sections().__getitem__, options.sections):
        tests.append((section.name, partial(check_section, tools, section, flags, not flags)))
        if section.type == "float" and not flags:
            tests.append(("strict", partial(check_section, tools, section, ["--fp=strict"], False)))
    return run_tests(tests)


if __name__ == "__main__":
    sys.exit(main())
