"""Runs the compiler and the programs that it makes."""

import json
import subprocess
from pathlib import Path
from typing import Any


def call(*command: str | Path) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        name = Path(command[0]).name
        raise RuntimeError(f"{name} exited {done.returncode}: {done.stderr.strip()[:300]}")
    return done


def measure(program: Path, mode: str, *flags: str) -> dict[str, Any]:
    """The figures that `program --bench=MODE` prints."""
    figures: dict[str, Any] = json.loads(call(program, f"--bench={mode}", *flags).stdout)
    return figures
