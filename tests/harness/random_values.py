"""Random token types, and random expressions over their fields.

A value must go on depending on its inputs through a dozen operators, or a misplaced token would
not show. So integers are mixed without losing their low bits, and floats stay near 1.
"""

import random
from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Scalar:
    name: str
    #: NumPy's spelling: a kind, and a size in bytes.
    code: str

    @property
    def is_float(self) -> bool:
        return self.code[0] == "f"

    @property
    def bits(self) -> int:
        return 8 * int(self.code[1])


CHAR, INT, FLOAT = Scalar("char", "i1"), Scalar("int", "i4"), Scalar("float", "f4")
SCALARS = [
    CHAR,
    Scalar("unsigned char", "u1"),
    Scalar("short", "i2"),
    Scalar("unsigned short", "u2"),
    INT,
    Scalar("unsigned int", "u4"),
    Scalar("long long", "i8"),
    Scalar("unsigned long long", "u8"),
    FLOAT,
    Scalar("double", "f8"),
]


@dataclass(frozen=True)
class Value:
    """An expression that needs no parentheses."""

    text: str
    type: Scalar

    def like(self, target: Scalar) -> str:
        """This value, scaled to the range that values of type `target` have."""
        if target.is_float and not self.type.is_float:
            return f"({self.text} * {2.0 ** (1 - self.type.bits)!r}{'f' * (target == FLOAT)})"
        if self.type.is_float and not target.is_float:
            return f"(int)({self.text} * 65536)"
        return self.text


@dataclass(frozen=True)
class Token:
    #: Each field's type, and its length if it is an array.
    fields: tuple[tuple[Scalar, int | None], ...]

    def __str__(self) -> str:
        fields = [
            f"{scalar.name} f{i}{f'[{length}]' if length else ''}"
            for i, (scalar, length) in enumerate(self.fields)
        ]
        return f"stream<{', '.join(fields)}>"

    def scalars(self, token: str = "") -> list[Value]:
        """The scalars of the token that the expression `token` names, in storage order."""
        return [
            Value(f"{token}.f{i}{f'[{k}]' if length else ''}", scalar)
            for i, (scalar, length) in enumerate(self.fields)
            for k in range(length or 1)
        ]


def random_token(rng: random.Random, only_floats: bool) -> Token:
    if rng.random() < 0.4:
        return Token(((FLOAT if only_floats else rng.choice([INT, FLOAT]), None),))
    scalars = [scalar for scalar in SCALARS if scalar.is_float or not only_floats]
    lengths = rng.choices([None, 2, 3], [14, 1, 1], k=rng.choice([1, 1, 2, 2, 3]))
    return Token(tuple((rng.choice(scalars), length) for length in lengths))


INTEGER_MIXES = [
    "{a} * {odd} + {b}",
    "{a} - {b}",
    "({a} ^ {odd}) + {b}",
    "({a} >> {shift}) + {a} * 2 + {b}",
    "({a} << {shift}) + ({a} ^ {b})",
    "{a} / {odd} - {b}",
    "{a} % {odd} + {b}",
    "{a} < {b} ? {a} + 1 : {b} - {a}",
    "{a} * {odd} + {b} + k",
]
# All are continuous, so rounding an operand otherwise changes the result only a little.
FLOAT_MIXES = [
    "{a} * {weight}f + {b} * 0.5f",
    "{a} * {weight} - {b} * 0.7",
    "{a} - {b}",
    "{a} > {b} ? {a} - {b} : ({b} - {a}) * {weight}f",
    "{a} / (1.5f + {b} * {b})",
    "{a} * {weight}f + {b} + k * 0.03125f",
]


def mix(rng: random.Random, target: Scalar, values: Sequence[Value]) -> str:
    """An expression for a `target` that depends on all of `values`. It may use the parameter k."""
    text = values[0].like(target)
    for value in values[1:]:
        # Some forms repeat their operands, so long chains keep to the first, which does not.
        forms = FLOAT_MIXES if target.is_float else INTEGER_MIXES
        form = rng.choice(forms) if len(text) < 100 else forms[0]
        text = f"({form})".format(
            a=text,
            b=value.like(target),
            odd=rng.randrange(3, 100, 2),
            shift=rng.randint(1, 7),
            weight=round(rng.choice([-1, 1]) * rng.uniform(0.4, 0.9), 3),
        )
    return text


def assign(rng: random.Random, targets: Sequence[Value], values: Sequence[Value]) -> list[str]:
    """Statements that set each of `targets`, and between them use each of `values`."""
    order = rng.sample(values, len(values))
    shares = [order[i :: len(targets)] or [rng.choice(order)] for i in range(len(targets))]
    return [f"{t.text} = {mix(rng, t.type, s)};" for t, s in zip(targets, shares, strict=True)]
