"""Writes random loop nests over small arrays. Many have dependences, and some are subtle."""

import random
from dataclasses import dataclass, field

from generator.text import block, loop

SCALARS = ("s", "t", "c")


@dataclass
class Writer:
    numbers: random.Random
    #: Of every array.
    length: int
    #: Whether an index may lie outside its array, for one token in a few thousand.
    faults: bool
    #: The variables of the loops around the code, each with its least and its greatest value.
    loops: list[tuple[str, int, int]] = field(default_factory=list)
    names: int = 0

    def index(self) -> str:
        pick = self.numbers
        terms, low, high, place = [], 0, 0, 1
        for name, least, most in pick.sample(self.loops, len(self.loops)):
            factor = place * pick.choice([1, 1, 1, 1, 1, 1, -1, 2, 0])
            if high - low + abs(factor) * (most - least) < self.length - 3:
                terms.append(f"{factor} * {name}")
                low += min(factor * least, factor * most)
                high += max(factor * least, factor * most)
                place = max(1, high - low + pick.choice([1, 1, 1, 1, 2, 0]))
        offset = pick.choice([0, 0, 0, 1, 2, self.length - 1 - (high - low)]) - low
        affine = " + ".join([*terms, str(offset)])
        if self.faults and pick.random() < 0.1:
            return f"({affine}) + (In[{affine}].x % 4001 == 0) * {self.length}"
        return pick.choices(
            [
                affine,
                f"({affine}) / 2",
                f"(({affine}) ^ 5) % {self.length}",
                f"In[{affine}].x & 63",
            ],
            [14, 1, 2, 1],
        )[0]

    def place(self, *arrays: str) -> str:
        return self.numbers.choice(arrays).format(self.index())

    def value(self) -> str:
        pick = self.numbers
        first = self.place("In[{}].x")
        others = [
            pick.choice(SCALARS),
            self.place("a[{}]", "b[{}]", "Out[{}].x"),
            self.index(),
            "3",
        ]
        return f"({first} {pick.choice('+-*^')} ({pick.choices(others, [1, 3, 2, 2])[0]}))"

    def statement(self) -> str:
        pick = self.numbers
        target = self.place("Out[{}].x", "Out[{}].x", "a[{}]", "b[{}]")
        scalar, value = pick.choice(SCALARS), self.value()
        forms = {
            f"{target} = {value};": 8,
            f"{target} += {value};": 4,
            f"{scalar} {pick.choice('+-^|*')}= {value};": 3,
            f"if ({value} > {scalar}) {scalar} = {value};": 1,
            f"{scalar} = {value}; {target} = {scalar} * {scalar};": 2,
            f"c += {pick.randint(-2, 3)}; {target} = c;": 2,
            f"if ({value} & 1) {target} = 1; else {target} ^= 2;": 1,
        }
        if self.loops:
            name, least, _ = pick.choice(self.loops)
            forms[f"if ({name} == {least + 1}) continue;"] = 1
            forms[f"if (({value} & 255) == 0) break;"] = pick.random() < 0.3
        return pick.choices(list(forms), list(forms.values()))[0]

    def loop(self, room: int) -> list[str]:
        pick = self.numbers
        self.names += 1
        name, least = f"i{self.names}", pick.choice([0, 0, 1, -2])
        count = pick.choice([room, pick.randint(2, room), pick.randint(2, min(room, 40))])
        most = least + count - 1
        head = pick.choice(
            [
                f"int {name} = {least}; {name} <= {most}; {name}++",
                f"int {name} = {least}; {name} != {most + 1}; ++{name}",
                f"long {name} = {most}; {name} >= {least}; {name}--",
                f"int {name} = {least}; {most} + 1 > {name}; {name} += 2",
            ]
        )
        self.loops.append((name, least, most))
        body = self.block(room // count, pick.choice([1, 1, 2, 3]))
        self.loops.pop()
        return block(f"for ({head})", body)

    def block(self, room: int, length: int) -> list[str]:
        lines = []
        for _ in range(length):
            nests = room >= 4 and self.numbers.random() < 0.8
            code = self.loop(room) if nests else [self.statement()]
            lines += (
                block(f"if ({self.value()} > 0)", code) if self.numbers.random() < 0.1 else code
            )
        return lines


def random_nests(rng: random.Random, length: int, faults: bool) -> list[str]:
    nests = Writer(rng, length, faults).block(length - 4, rng.randint(1, 3))
    gather = "Out[i].x += a[i] * 3 + b[i] + (i == 7 ? s + c : 0);"
    return [f"int a[{length}], b[{length}], s = 1, t, c = 5;", *nests, *loop("i", length, [gather])]
