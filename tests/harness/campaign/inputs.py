"""What a run is given, whichever way it runs."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from generator.graphs import Program, Stream

Tokens = NDArray[Any]
AWKWARD_FLOATS = [0.0, -0.0, 1.0, -1.0, 1e-40, 3e38, -70000.0, np.inf, -np.inf, np.nan]
#: These may forget a NaN where the interpreter does not, and then take an extreme, which drops it.
FORGETFUL = {"spelled_state", "recurrence", "running_total", "spelled_firing"}


def layout(port: Stream, wide: bool = False) -> np.dtype[Any]:
    """As in a .bin file; with `wide`, that of the program compiled with `-D WIDE`."""
    scalars = port.token.scalars()
    return np.dtype([(s.text, "f8" if wide and s.type.is_float else s.type.code) for s in scalars])


def random_column(
    numbers: np.random.Generator, kind: np.dtype[Any], count: int, program: Program
) -> Tokens:
    if kind.kind == "f":
        column = numbers.uniform(-1, 1, count).astype(kind)
        awkward = (
            AWKWARD_FLOATS if program.strict else [0] if program.uses & FORGETFUL else [np.nan]
        )
    else:
        column = np.frombuffer(numbers.bytes(count * kind.itemsize), kind).copy()
        column >>= kind.type(numbers.choice([0, 0, 0, 0, 8 * kind.itemsize - 4]))
        awkward = [0, 1, np.iinfo(kind).min, np.iinfo(kind).max, ~kind.type(0)]
    if count and numbers.random() < 0.3:
        # Late in the stream, since state can keep a NaN for good.
        places = numbers.integers(count * 3 // 4, count, 1 if len(awkward) == 1 else 20)
        column[places] = numbers.choice(np.array(awkward, kind), len(places))
    return column


@dataclass(frozen=True)
class Stimulus:
    #: By port.
    tokens: dict[str, Tokens]
    args: tuple[str, ...]
    #: For a program with no input.
    iterations: int = 0

    @property
    def length(self) -> int:
        return max(map(len, self.tokens.values()), default=self.iterations)

    def cut(self, length: int) -> "Stimulus":
        tokens = {name: tokens[:length] for name, tokens in self.tokens.items()}
        return Stimulus(tokens, self.args, min(length, self.iterations))

    def flags(self) -> list[str]:
        return [*self.args] + [f"--iterations={self.iterations}"] * (not self.tokens)

    def write(self, program: Program, folder: Path, wide: bool) -> list[str]:
        """Gives all the flags for a run in `folder`."""
        for port in program.inputs:
            self.tokens[port.name].astype(layout(port, wide)).tofile(folder / f"{port.name}.in.bin")
        return self.flags() + [f"--in={port.name}={port.name}.in.bin" for port in program.inputs]


def random_stimulus(seed: int, program: Program, length: int) -> Stimulus:
    numbers = np.random.default_rng(seed)
    tokens = {}
    for port in program.inputs:
        count = length + int(numbers.integers(length // 8 + 1))  # Ports need not end together.
        tokens[port.name] = rows = np.empty(count, layout(port))
        for scalar in port.token.scalars():
            rows[scalar.text] = random_column(numbers, np.dtype(scalar.type.code), count, program)
    args = [f"--seed={numbers.integers(3)}"]
    args += [f"--set={name}={numbers.integers(-99, 99)}" for name in program.externs[:1]]
    return Stimulus(tokens, tuple(args), 0 if tokens else length)
