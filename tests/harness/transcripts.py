"""Runs the examples of a page of the docs, as a reader would.

A fenced block whose first line is a comment with only a file name is that file. In a `console`
block, each line that starts with `$` is a command, and the lines after it are what it prints.
"""

import re
from pathlib import Path

from toolchain import ROOT, Failure, execute

BLOCK = re.compile(r"^```(\w+)\n(.*?)^```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"(?://|#) (\w+\.\w+)\n")
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def check_page(page: str, folder: Path, variables: dict[str, str]) -> None:
    blocks = BLOCK.findall((ROOT / page).read_text())
    for _, text in blocks:
        if named := FILE_NAME.match(text):
            (folder / named[1]).write_text(text)
    commands = COMMAND.findall("".join(text for kind, text in blocks if kind == "console"))
    if not commands:
        raise Failure(f"{page} has no commands")
    settings = [f"{name}={value}" for name, value in variables.items()]
    for command, expected in commands:
        printed = execute(["env", *settings, "sh", "-c", command], folder).stdout
        if printed != expected:
            raise Failure(f"{page}: {command}\nprints:\n{printed}expected:\n{expected}")
