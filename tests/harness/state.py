"""Compares the operators of tests/state.txt with the interpreter, a section in each program."""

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

OPERATOR = """
composite {name}(input stream<{type} x> In, output stream<{type} x> Out) {{
  Out = {name}(In) {{
    {state}
    work {{ {type} x = In[0].x, y; {work} Out[0].x = y; }}
    window {{ In sliding({window}); }}
  }};
}}"""
#: Neighbours that peek and decimate. The first is not zero where its input is.
BEFORE = {"name": "Before", "state": "", "work": "y = x - In[2].x + 1;", "window": "3, 2"}
AFTER = {"name": "After", "state": "", "work": "y = x + In[3].x;", "window": "4, 3"}
#: Of an operator's largest output, for floats under --fp=fast.
TOLERANCE = 2e-5
#: In state that needs a scan, the interpreter's own rounding piles up. See accuracy.py.
SCAN_TOLERANCE = 1e-4


@dataclass
class Section:
    name: str
    type: str
    lines: list[str] = field(default_factory=list)
    has_scans: bool = False

    def program(self, with_neighbours: bool) -> str:
        text = "".join(OPERATOR.format(type=self.type, **parts) for parts in (BEFORE, AFTER))
        before, after = ("add Before();", "add After();") if with_neighbours else ("", "")
        branches = ""
        for number, line in enumerate(self.lines):
            state, work = line.split("::")[:2]
            name = f"Case{number}"
            text += OPERATOR.format(
                name=name, type=self.type, state=state, work=work, window="1, 1"
            )
            branches += f"add pipeline {{ add {name}(); {after} }};\n"
        return f"""{text}
composite Main(input stream<{self.type} x> In, output stream<{self.type} x> Out) {{
  Out = pipeline(In) {{
    {before}
    add splitjoin {{ split duplicate(); {branches} join roundrobin(); }};
  }};
}}"""


def read_sections() -> list[Section]:
    sections: list[Section] = []
    for line in (ROOT / "tests/state.txt").read_text().splitlines():
        if line.startswith("["):
            name, scalar, *words = line.strip("[]").split()
            sections.append(Section(name, scalar, has_scans=words == ["scans"]))
        elif line and not line.startswith("#"):
            sections[-1].lines.append(line)
    return sections


def check_section(tools: Toolchain, section: Section, strict: bool, folder: Path) -> None:
    source = folder / "program.cos"
    source.write_text(section.program(with_neighbours=not strict))
    flags = ["--fp=strict"] if strict else []
    if not strict and all(line.count("::") == 1 for line in section.lines):
        said = execute([tools.costreamc, "explain", source], folder).stdout
        if re.search(r"Case\d+ .*\n  serial ", said):
            raise Failure(f"an operator is serial:\n{said}")
        if section.has_scans and said.count("\n  scan ") != len(section.lines):
            raise Failure(f"not every operator is a scan:\n{said}")
    compiled = tools.compile(source, flags, folder)
    is_float = section.type == "float"

    def run(runner: Runner, *args: str) -> NDArray[Any]:
        runner.run(["--in=in.bin", "--out=out.bin", *args], folder)
        return np.fromfile(folder / "out.bin", "f4" if is_float else "i4")

    share = SCAN_TOLERANCE if section.has_scans else TOLERANCE
    numbers = np.random.default_rng(1)
    runs = [
        (compiled.native, 30_011, []),
        (compiled.native, 1_501, ["--expansion=1"]),
        (compiled.native, 11, ["--expansion=3"]),
    ]
    if section.has_scans:
        # Several tiles, in batches that end inside them.
        runs[1] = (compiled.native, 30_011, ["--expansion=499"])
        runs += [(compiled.simulated, 9_001, [])] if compiled.simulated else []
    for runner, length, args in runs:
        tokens = numbers.uniform(-1, 1, length)
        (tokens.astype("f4") if is_float else (tokens * 2**31).astype("i4")).tofile(
            folder / "in.bin"
        )
        want, got = run(tools.interpreter(source)), run(runner, *args)
        if len(got) != len(want):
            raise Failure(f"{length} tokens {args} gave {len(got)}, expected {len(want)}")
        for number, line in enumerate(section.lines):
            a, b = (column[number :: len(section.lines)].astype("f8") for column in (got, want))
            tolerance = share * np.abs(b).max() if is_float and not strict else 0
            if len(wrong := np.flatnonzero(~(np.abs(a - b) <= tolerance))):
                at = wrong[0]
                raise Failure(f"{line}\n{length} tokens {args}: [{at}] is {a[at]}, not {b[at]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    Toolchain.add_options(parser)
    parser.add_argument("sections", nargs="+")
    parser.add_argument("--alone", action="store_true", help="a program for each operator")
    options = parser.parse_args()
    known = {section.name: section for section in read_sections()}
    sections = [known[name] for name in options.sections]
    if options.alone:
        sections = [
            Section(line, s.type, [line], s.has_scans) for s in sections for line in s.lines
        ]
    tools = Toolchain.from_options(options)
    return run_tests(
        (f"{section.name} --fp={mode}", partial(check_section, tools, section, mode == "strict"))
        for section in sections
        for mode in (("fast",) if section.has_scans else ("fast", "strict"))
    )


if __name__ == "__main__":
    sys.exit(main())
