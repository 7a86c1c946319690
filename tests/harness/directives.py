"""Reads what a test program expects from its comments. tests/README.md defines the directives."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from toolchain import Failure

# Any word in capitals is taken for a directive, so that a misspelt one cannot go unchecked.
DIRECTIVE = re.compile(r"//\s*([A-Z]{4,})(?:\(([^)]*)\))?(?:@([+-]\d+|\*))?:")


@dataclass(frozen=True)
class Message:
    """A diagnostic or a fault. No line means any place."""

    kind: str
    line: int | None
    text: str


@dataclass
class Expectations:
    flags: list[str] = field(default_factory=list)
    runs: list[list[str]] = field(default_factory=list)
    #: Lines of text by port; the sole port has the empty name.
    inputs: dict[str, list[str]] = field(default_factory=dict)
    files: dict[str, list[str]] = field(default_factory=dict)
    #: Words by port; the prints have the empty name.
    outputs: dict[str, list[str]] = field(default_factory=dict)
    writes: dict[str, list[str]] = field(default_factory=dict)
    diagnostics: list[Message] = field(default_factory=list)
    fault: Message | None = None
    tolerance: float = 0
    only: str = ""

    @property
    def has_answer(self) -> bool:
        return bool(self.outputs or self.writes or self.fault)

    @property
    def has_error(self) -> bool:
        return any(message.kind == "error" for message in self.diagnostics)

    def add(self, directive: str, name: str, line: int | None, text: str) -> None:
        match directive:
            case "FLAGS":
                self.flags += shlex.split(text)
            case "ARGS":
                self.runs.append(shlex.split(text))
            case "INPUT":
                self.inputs.setdefault(name, []).append(text)
            case "FILE":
                self.files.setdefault(name, []).append(text)
            case "OUTPUT":
                self.outputs.setdefault(name, []).extend(text.split())
            case "WRITES":
                self.writes.setdefault(name, []).extend(text.split())
            case "ERROR" | "WARNING" | "NOTE":
                self.diagnostics.append(Message(directive.lower(), line, text))
            case "FAULT":
                self.fault = Message("fault", line, text)
            case "TOLERANCE":
                self.tolerance = float(text)
            case "ONLY" if text in ("check", "compiled"):
                self.only = text
            case _:
                raise Failure(f"line {line}: '{directive}: {text}' is not in tests/README.md")


def read_expectations(source: Path) -> Expectations:
    expected = Expectations()
    lines = source.read_bytes().decode(errors="replace").split("\n")
    for number, line in enumerate(lines, 1):
        # Splitting leaves the code, and then three groups and a text for each directive.
        parts = DIRECTIVE.split(line)
        for start in range(1, len(parts), 4):
            directive, name, offset, text = parts[start : start + 4]
            place = None if offset == "*" else number + int(offset or 0)
            expected.add(directive, name or "", place, text.strip())
    expected.flags = [flag.replace("%S", str(source.parent)) for flag in expected.flags]
    return expected
