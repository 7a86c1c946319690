"""Random stream programs. They are built from the top down, so their rates always balance."""

import math
import random
from dataclasses import dataclass
from fractions import Fraction

from random_operators import Operator, block, loop, operator_text
from random_values import Token, assign, random_token

#: A program keeps to one family of sizes, so most have a period small enough to be tiled.
SIZE_FAMILIES = [
    [1, 1, 1, 2],
    [1, 2, 4, 8, 16],
    [1, 2, 3, 4, 6, 12],
    [1, 1, 2, 3, 5, 7],
    [1, 5, 10, 20, 100],
    [1, 4, 32, 64, 128, 256],
    [1, 3, 24, 96, 192, 384],
]
GAINS = [Fraction(g) for g in ["1"] * 9 + ["1/2", "1/2", "2", "2", "1/3", "3", "1/4", "2/3", "1/8"]]
LARGEST_BLOCK = 400


def is_simple(gain: Fraction) -> bool:
    return gain.numerator <= 8 and gain.denominator <= 16 and gain <= 4


@dataclass(frozen=True)
class Stream:
    name: str
    token: Token
    #: Tokens for each token of an input port.
    rate: Fraction


@dataclass(frozen=True)
class Program:
    text: str
    inputs: list[Stream]
    outputs: list[Stream]
    #: How far --fp=fast may move an output, as a share of its peak. None if a rounded float can
    #: decide a branch or become an integer.
    tolerance: float | None


class Generator:
    def __init__(self, rng: random.Random, stateful: bool, smooth: bool) -> None:
        self.rng = rng
        #: Whether the outputs must be continuous functions of the inputs, all floats.
        self.smooth = smooth
        self.state_chance = 0.25 if stateful else 0
        self.sizes = rng.choice(SIZE_FAMILIES)
        self.tokens = [random_token(rng, smooth) for _ in range(rng.choice([1, 1, 2, 3]))]
        self.composites: list[list[str]] = []
        self.streams: list[Stream] = []
        self.wiring: list[str] = []

    def size(self, limit: int = LARGEST_BLOCK) -> int:
        return self.rng.choice([size for size in self.sizes if size <= max(limit, 1)])

    def overlap(self) -> int:
        return self.rng.choice(
            [0] * 7 + [1, 2, 3, self.rng.randint(4, 40), self.rng.randint(1, 200)]
        )

    def composite(self, source: Token, result: Token, gain: Fraction, budget: int) -> str:
        """Defines a composite of about `budget` operators that gives `gain` tokens for each one."""
        if budget <= 1:
            body = self.operator(source, result, gain)
        elif self.rng.random() < 0.5:
            body = self.pipeline(source, result, gain, budget)
        else:
            body = self.split_join(source, result, gain, budget)
        name = f"Part{len(self.composites)}"
        head = f"composite {name}(input {source} In, output {result} Out)"
        self.composites.append(block(head, ["param int k;", *body]))
        return name

    def operator(self, source: Token, result: Token, gain: Fraction) -> list[str]:
        scale = self.size(LARGEST_BLOCK // max(gain.numerator, gain.denominator))
        pop, push = scale * gain.denominator, scale * gain.numerator
        op = Operator(self.rng, source, result, pop + self.overlap(), pop, push)
        return operator_text(op, self.rng.random() < self.state_chance, self.smooth)

    def pipeline(self, source: Token, result: Token, gain: Fraction, budget: int) -> list[str]:
        count = self.rng.randint(2, min(budget, 4))
        adds = []
        for left in reversed(range(count)):
            step = self.rng.choice([g for g in GAINS if is_simple(gain / g)]) if left else gain
            token = self.rng.choice(self.tokens) if left else result
            adds.append(f"add {self.composite(source, token, step, budget // count)}(k + {left});")
            source, gain = token, gain / step
        return block("Out = pipeline(In)", adds, ";")

    def weights(self, count: int, even: bool) -> list[int]:
        unit = self.size(64)
        return [unit * (1 if even else self.rng.randint(1, 3)) for _ in range(count)]

    def split_join(self, source: Token, result: Token, gain: Fraction, budget: int) -> list[str]:
        alike = self.rng.random() < 0.35
        while True:
            count = (
                self.rng.choice([2, 3, 4, 5, 8]) if alike else self.rng.randint(2, min(budget, 4))
            )
            duplicate = self.rng.random() < 0.35
            split, join = self.weights(count, alike), self.weights(count, alike)
            shares = [1 if duplicate else Fraction(weight, sum(split)) for weight in split]
            gains = [gain * j / sum(join) / share for j, share in zip(join, shares, strict=True)]
            if all(map(is_simple, gains)):
                break
        if alike:
            branch = self.composite(source, result, gains[0], budget // 2)
            adds = loop("i", count, [f"add {branch}({self.rng.choice(['k', 'k + i'])});"])
        else:
            adds = [f"add {self.composite(source, result, g, budget // count)}(k);" for g in gains]
        splitter = "duplicate()" if duplicate else f"roundrobin({', '.join(map(str, split))})"
        joiner = f"roundrobin({', '.join(map(str, join))})"
        return block("Out = splitjoin(In)", [f"split {splitter};", *adds, f"join {joiner};"], ";")

    def stream(self, rate: Fraction) -> Stream:
        self.streams.append(Stream(f"S{len(self.streams)}", self.rng.choice(self.tokens), rate))
        return self.streams[-1]

    def extend(self, source: Stream, budget: int) -> Stream:
        gain = self.rng.choice([g for g in GAINS if g == 1 or is_simple(source.rate * g)])
        result = self.stream(source.rate * gain)
        name = self.composite(source.token, result.token, gain, budget)
        self.wiring.append(f"{result.name} = {name}({source.name})({self.rng.randrange(4)});")
        return result

    def junction(self, sources: list[Stream], count: int) -> list[Stream]:
        """Wires one operator from all of `sources` to `count` new streams."""
        period = math.lcm(*(s.rate.denominator for s in sources)) * self.size(4)
        results = [self.stream(Fraction(self.rng.randint(1, 3), period)) for _ in range(count)]
        peeks = [int(s.rate * period) + self.overlap() for s in sources]
        reads = [
            value
            for s, peek in zip(sources, peeks, strict=True)
            for value in s.token.scalars(f"{s.name}[{peek - 1} - j % {peek}]")
        ]
        work, windows = [], []
        for s, peek in zip(sources, peeks, strict=True):
            windows.append(f"{s.name} sliding({peek}, {s.rate * period});")
        for s in results:
            push = int(s.rate * period)
            work += loop("j", push, assign(self.rng, s.token.scalars(f"{s.name}[j]"), reads))
            windows.append(f"{s.name} tumbling({push});")
        left, right = (", ".join(s.name for s in side) for side in (results, sources))
        body = [*block("work", work), *block("window", windows)]
        self.wiring += block(f"({left}) = junction({right})", body, ";")
        return results

    def program(self, budget: int) -> Program:
        inputs = [self.stream(Fraction(1)) for _ in range(self.rng.choice([1, 1, 1, 1, 2]))]
        forks = self.rng.random() < 0.25
        share = budget // (len(inputs) + 2 * forks)
        ends = [self.extend(port, share) for port in inputs]
        if forks:
            # One operator with two outputs, or two readers of one stream.
            ends = self.junction(ends, 2) if len(ends) > 1 or self.rng.random() < 0.6 else ends * 2
            ends = [self.extend(end, share) for end in ends]
        if len(ends) > 1 and (not forks or self.rng.random() < 0.5):
            ends = self.junction(ends, 1)
        ports = [f"input {s.token} {s.name}" for s in inputs]
        ports += [f"output {s.token} {s.name}" for s in ends]
        inner = [f"{s.token} {s.name};" for s in self.streams if s not in inputs + ends]
        main = block(f"composite Main({', '.join(ports)})", ["int k = 1;", *inner, *self.wiring])
        text = "\n\n".join("\n".join(lines) for lines in [*self.composites, main]) + "\n"
        has_floats = any(scalar.is_float for token in self.tokens for scalar, _ in token.fields)
        return Program(text, inputs, ends, 1e-4 if self.smooth else None if has_floats else 0)


def random_program(rng: random.Random, size: int) -> Program:
    """A program of up to about `size` distinct operators."""
    generator = Generator(rng, stateful=rng.random() < 1 / 3, smooth=rng.random() < 1 / 4)
    return generator.program(rng.randint((size + 2) // 3, size))
