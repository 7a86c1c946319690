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


CHAR, INT, UNSIGNED = Scalar("char", "i1"), Scalar("int", "i4"), Scalar("unsigned int", "u4")
FLOAT, DOUBLE = Scalar("float", "f4"), Scalar("double", "f8")
INTEGERS = [
    CHAR,
    Scalar("unsigned char", "u1"),
    Scalar("short", "i2"),
    Scalar("unsigned short", "u2"),
    INT,
    UNSIGNED,
    Scalar("long long", "i8"),
    Scalar("unsigned long long", "u8"),
]
FLOATS = [FLOAT, DOUBLE]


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
    #: Whether the fields lie in a struct, which is the token's only field.
    is_nested: bool = False

    def __str__(self) -> str:
        fields = [
            f"{scalar.name} f{i}{f'[{length}]' if length else ''}"
            for i, (scalar, length) in enumerate(self.fields)
        ]
        if self.is_nested:
            return f"struct {{ {'; '.join(fields)}; }}"
        return f"stream<{', '.join(fields)}>"

    def scalars(self, token: str = "") -> list[Value]:
        """The scalars of the token that the expression `token` names, in storage order."""
        return [
            Value(f"{token}{'.s' * self.is_nested}.f{i}{f'[{k}]' if length else ''}", scalar)
            for i, (scalar, length) in enumerate(self.fields)
            for k in range(length or 1)
        ]


def random_token(rng: random.Random, kinds: list[list[Scalar]]) -> Token:
    """A token with at least one field of each of `kinds`."""
    if len(kinds) == 1 and rng.random() < 0.5:
        return Token(((rng.choice([s for s in kinds[0] if s in (INT, FLOAT)]), None),))
    kinds = kinds + rng.choices(kinds, k=rng.choice([0, 0, 0, 1, 1, 2]))
    lengths = rng.choices([None, 2, 3], [14, 1, 1], k=len(kinds))
    scalars = [rng.choice(kind) for kind in rng.sample(kinds, len(kinds))]
    return Token(tuple(zip(scalars, lengths, strict=True)), is_nested=rng.random() < 0.1)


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
LINEAR_MIXES = [
    "{a} * {weight}f + {b} * 0.5f",
    "{a} * {weight} - {b} * 0.7",
    "{a} - {b}",
    "{a} * {weight}f + {b} + k * 0.03125f",
]
# All are continuous, so rounding an operand otherwise changes the result only a little.
FLOAT_MIXES = [
    *LINEAR_MIXES,
    "{a} > {b} ? {a} - {b} : ({b} - {a}) * {weight}f",
    "{a} / (1.5f + {b} * {b})",
]


@dataclass(frozen=True)
class Mixer:
    rng: random.Random
    #: Whether the program is for --fp=strict. Otherwise rounding may differ from the interpreter's,
    #: so no float becomes an integer, an index, a print or a jump in a value.
    strict: bool
    linear: bool

    def usable(self, target: Scalar, values: Sequence[Value]) -> list[Value]:
        """Those of `values` that a `target` may depend on, or else the parameter k."""
        allowed = [v for v in values if self.strict or target.is_float or not v.type.is_float]
        return allowed or [Value("(char)k", CHAR)]

    def mix(self, target: Scalar, values: Sequence[Value]) -> str:
        """An expression for a `target` that depends on all the usable `values`."""
        first, *others = self.usable(target, values)
        text = first.like(target)
        float_forms = LINEAR_MIXES if self.linear else FLOAT_MIXES
        forms = float_forms if target.is_float else INTEGER_MIXES
        for value in others:
            # Some forms repeat their operands, so long chains keep to the first, which does not.
            form = self.rng.choice(forms) if len(text) < 100 else forms[0]
            text = f"({form})".format(
                a=text,
                b=value.like(target),
                odd=self.rng.randrange(3, 100, 2),
                shift=self.rng.randint(1, 7),
                weight=round(self.rng.choice([-1, 1]) * self.rng.uniform(0.4, 0.9), 3),
            )
        return text

    def assign(self, targets: Sequence[Value], values: Sequence[Value]) -> list[str]:
        """Statements that set each of `targets`, and between them use each of `values`."""
        shares: dict[Value, list[Value]] = {target: [] for target in targets}
        for value in self.rng.sample(values, len(values)):
            takers = [t for t in targets if value in self.usable(t.type, [value])]
            if takers:
                shares[min(takers, key=lambda t: len(shares[t]))].append(value)
        for target, share in shares.items():
            if not share:
                share.append(self.rng.choice(self.usable(target.type, values)))
        return [f"{t.text} = {self.mix(t.type, share)};" for t, share in shares.items()]
