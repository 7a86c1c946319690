"""Runs the compiler and the programs that it makes."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path
from typing import Any

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


def call(*command: str | Path) -> subprocess.CompletedProcess[str]:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        name = Path(command[0]).name
        raise RuntimeError(f"{name} exited {done.returncode}: {done.stderr.strip()[:300]}")
    return done


def compile_examples(costreamc: Path, programs: dict[Path, tuple[str, list[str]]]) -> None:
    """Writes each program from the example of the given name, with the given flags."""
    with ThreadPoolExecutor(cpu_count()) as pool:
        jobs = [
            pool.submit(call, costreamc, EXAMPLES / f"{name}.cos", *flags, "-o", program)
            for program, (name, flags) in programs.items()
        ]
        for job in jobs:
            job.result()


def measure(program: Path, mode: str, *flags: str) -> dict[str, Any]:
    """The figures that `program --bench=MODE` prints."""
    figures: dict[str, Any] = json.loads(call(program, f"--bench={mode}", *flags).stdout)
    return figures
