"""Writes arbitrary C: every operator, conversion and statement, on variables of every type.

The same random numbers give the same code in two spellings. Where C leaves a result undefined and
COStream does not, COStream's is the plain operator, and that for C++ says what the manual says.
"""

import random
from dataclasses import dataclass, field

from generator.text import block, listed
from generator.values import FLOATS, INTEGERS, Scalar


@dataclass(frozen=True)
class Spelling:
    #: A shift, a division or a remainder.
    guarded: str
    #: An operator whose operands have effects.
    ordered: str
    cast: str
    #: A value that converts as it is stored.
    stored: str
    #: A compound assignment of a float to an integer.
    update: str


COSTREAM = Spelling(
    guarded="({a} {op} {b})",
    ordered="({a} {op} {b})",
    cast="(({type}){a})",
    stored="{a}",
    update="{a} {op}= {b};",
)
CXX = Spelling(
    guarded="(Guarded{{{a}}} {op} {b})",
    ordered="({{ auto left = {a}; auto right = {b}; left {op} right; }})",
    cast="convert<{type}>({a})",
    stored="convert<{type}>({a})",
    update="{a} = convert<{type}>({a} {op} {b});",
)

INTEGER_OPERATORS = [*"++--**&|^<>", "<=", ">=", "==", "!=", "&&", "||"]
INTEGER_LITERALS = [
    *map(str, [0, 1, 1, 2, 3, 7, 8, 31, 32, 33, 63, 64, 127, 128, 255, 256, 32767, 65535]),
    *("017", "0xff", "0x7fffffff", "0x80000000", "2147483647", "2147483648", "4294967295"),
    *("0xffffffff", "1u", "3u", "4294967295u", "1L", "5LL", "1ull", "0x100000000"),
    *("0x7fffffffffffffff", "0x8000000000000000", "'a'", r"'\n'", r"'\377'"),
]
FLOAT_LITERALS = [
    *("0.0", "0.5", "0.1", "1e3", "4e9", "255.9", ".75"),
    *("1.5f", "0.1f", "3.f", "2.5e-3f", "16777216.f", "1e19f"),
]
#: What every device rounds correctly.
EXACT_FUNCTIONS = ["fabs", "floor", "ceil", "trunc", "rint", "round", "sqrt"]
ARRAY_LENGTH = 4


@dataclass(frozen=True)
class Variable:
    name: str
    type: Scalar
    is_array: bool = False
    is_constant: bool = False


@dataclass
class Writer:
    rng: random.Random
    spelling: Spelling
    floats: bool
    #: Makes names differ from those of other writers.
    prefix: str
    variables: list[Variable] = field(default_factory=list)
    #: The definitions that the code needs before it.
    functions: list[str] = field(default_factory=list)
    names: int = 0

    def fresh(self) -> str:
        self.names += 1
        return f"{self.prefix}_{self.names}"

    def any_type(self) -> Scalar:
        return self.rng.choice(INTEGERS + FLOATS * 2 * self.floats)

    def place(self, variable: Variable, depth: int = 1) -> str:
        if not variable.is_array:
            return variable.name
        index = self.integer(depth - 1)
        masked = f"{index} & {ARRAY_LENGTH - 1}"
        ways = [masked, f"(unsigned char){index} % {ARRAY_LENGTH}", f"{index} % 2 + 1", f"!{index}"]
        index = self.rng.choice(ways)
        return self.rng.choice([f"{variable.name}[{index}]", f"(*({variable.name} + ({index})))"])

    def leaf(self, is_float: bool, depth: int) -> str:
        known = [
            v
            for v in self.variables
            if v.type.is_float == is_float and (depth >= 0 or not v.is_array)
        ]
        if known and self.rng.random() < 0.75:
            return self.place(self.rng.choice(known), depth)
        return self.rng.choice(FLOAT_LITERALS if is_float else INTEGER_LITERALS)

    def number(self, depth: int) -> str:
        return self.real(depth) if self.floats and self.rng.random() < 0.3 else self.integer(depth)

    def divisor(self, depth: int) -> str:
        value = self.integer(depth)
        ways = [f"({value} | 1)", f"(({value} & 15) + 1)", f"({value} % 3 - 3)", "(-1)", "7", "8u"]
        return self.rng.choice(ways)

    def integer(self, depth: int) -> str:
        """Gives an expression that needs no parentheses, as `real` does."""
        rng, below, say = self.rng, depth - 1, self.spelling
        match rng.randrange(12) if depth > 0 else None:
            case 0 | 1 | 2:  # Leaves the precedence to the parser.
                text = self.integer(below)
                for _ in range(rng.choice([1, 1, 2, 3])):
                    text += f" {rng.choice(INTEGER_OPERATORS)} {self.integer(below)}"
                return f"({text})"
            case 3:
                count = rng.choice([str(rng.randrange(32)), self.integer(below)])
                return say.guarded.format(
                    a=self.integer(below), op=rng.choice(["<<", ">>"]), b=count
                )
            case 4:
                return say.guarded.format(
                    a=self.integer(below), op=rng.choice("/%"), b=self.divisor(below)
                )
            case 5:
                return f"({rng.choice('-~!+')}{self.integer(below)})"
            case 6:
                return say.cast.format(type=rng.choice(INTEGERS).name, a=self.number(below))
            case 7:
                return f"({self.number(below)} ? {self.integer(below)} : {self.integer(below)})"
            case 8:
                relation = rng.choice(["<", "<=", "==", "!=", ">"])
                return f"({self.number(below)} {relation} {self.number(below)})"
            case 9:
                return f"{rng.choice(['min', 'max'])}({self.integer(below)}, {self.integer(below)})"
            case 10 if rng.random() < 0.3:
                return f"sizeof(+{self.number(below)})"
        return self.leaf(False, depth)

    def real(self, depth: int) -> str:
        rng, below = self.rng, depth - 1
        match rng.randrange(8) if depth > 0 else None:
            case 0 | 1 | 2:
                a, b = rng.sample([self.real(below), self.number(below)], 2)
                return f"({a} {rng.choice('+-*/')} {b})"
            case 3:
                return f"(({rng.choice(FLOATS).name}){self.number(below)})"
            case 4:
                return f"({self.number(below)} ? {self.real(below)} : {self.number(below)})"
            case 5:
                return f"{rng.choice(EXACT_FUNCTIONS)}({self.number(below)})"
            case 6:
                return f"(-{self.real(below)})"
        return self.leaf(True, depth)

    def value(self, kind: Scalar) -> str:
        return self.spelling.stored.format(type=kind.name, a=self.number(self.rng.randint(0, 3)))

    def declare(self) -> str:
        kind, name, is_array = self.any_type(), self.fresh(), self.rng.random() < 0.25
        values = [
            self.value(kind) for _ in range(self.rng.randint(1, ARRAY_LENGTH) * is_array or 1)
        ]
        self.variables.append(Variable(name, kind, is_array))
        if is_array:
            return f"{kind.name} {name}[{ARRAY_LENGTH}] = {{{listed(values)}}};"
        return f"{kind.name} {name} = {values[0]};"

    def target(self) -> tuple[str, Scalar]:
        variable = self.rng.choice([v for v in self.variables if not v.is_constant])
        return self.place(variable), variable.type

    def assignment(self) -> str:
        rng, (target, kind) = self.rng, self.target()
        match rng.randrange(5):
            case 0 if kind.is_float:
                return f"{target} {rng.choice('+-*/')}= {self.number(2)};"
            case 0 | 1 if not kind.is_float:
                return f"{target} {rng.choice('+-*&|^')}= {self.integer(2)};"
            case 2 if self.floats:
                op, value = rng.choice("+-*"), self.real(1)
                return self.spelling.update.format(type=kind.name, a=target, op=op, b=value)
            case 3:
                return rng.choice(["{}++;", "{}--;", "++{};", "--{};"]).format(target)
        return f"{target} = {self.value(kind)};"

    def effect(self, name: str) -> str:
        ways = [f"{name}++", f"--{name}", name, f"({name} += {self.integer(1)})"]
        ways += [f"({self.integer(1)} {self.rng.choice(['&&', '||'])} ({name} ^= 5))"]
        return self.rng.choice([*ways, f"({name} = {self.integer(1)}, {name} + 1)"])

    def effects(self) -> list[str]:
        """An expression whose operands change one variable."""
        name, target = self.fresh(), self.target()[0]
        both = self.spelling.ordered.format(
            a=self.effect(name), op=self.rng.choice("+-*^<"), b=self.effect(name)
        )
        first = f"{self.rng.choice(INTEGERS).name} {name} = {self.integer(1)};"
        return block("", [first, f"{target} = {both};", f"{self.target()[0]} += {name};"])

    def call(self) -> str:
        """Defines a function that takes a value and a pointer, and may return early."""
        (target, kind), name = self.target(), self.fresh()
        callee = Writer(self.rng, self.spelling, self.floats, name, functions=self.functions)
        given, result = self.any_type(), self.any_type()
        callee.variables = [Variable("given", given), Variable("(*held)", kind)]
        early = f"if ({callee.number(1)}) return {callee.value(result)};"
        body = [
            *callee.statements(1, 0),
            early,
            *callee.statements(1, 0),
            f"return {callee.value(result)};",
        ]
        self.functions += block(
            f"{result.name} {name}({given.name} given, {kind.name} *held)", body
        )
        text = f"{result.name} {name}_r = {name}({self.value(given)}, &{target});"
        self.variables.append(Variable(f"{name}_r", result))
        return text

    def loop(self, depth: int) -> list[str]:
        kind, name = self.rng.choice(INTEGERS), self.fresh()
        count = self.rng.choice(["2", "3", "5", f"({self.integer(1)} & 3)"] + ["4"] * 4)
        limit = f"const int {name}_n = {count};"
        self.variables.append(Variable(name, kind, is_constant=True))
        body = self.scope(depth - 1)
        if self.rng.random() < 0.4:
            jump = f"if ({self.number(1)}) {self.rng.choice(['break', 'continue'])};"
            body = [jump, *body] if self.rng.random() < 0.5 else [*body, jump, self.assignment()]
        self.variables.pop()
        start = f"{kind.name} {name} = 0;"
        ways = [
            block(f"for ({start} {name} < {name}_n; {name}++)", body),
            [start, *block(f"while ({name}++ < {name}_n)", body)],
            [start, *block("do", body, f" while (++{name} < {name}_n);")],
        ]
        return block("", [limit, *self.rng.choice(ways)])

    def switch(self, depth: int) -> list[str]:
        lines = []
        for label in self.rng.sample(["case 0", "case 1", "case 2", "case 3", "default"], 3):
            lines += block(f"{label}:", self.scope(depth - 1) + ["break;"] * self.rng.randrange(2))
        return block(f"switch ({self.integer(2)} & 3)", lines)

    def statement(self, depth: int) -> list[str]:
        match self.rng.randrange(11) if depth > 0 else None:
            case 0:
                return block(f"if ({self.number(2)})", self.scope(depth - 1))
            case 1:
                then = block(f"if ({self.number(2)})", self.scope(depth - 1))
                return then + block("else", self.scope(depth - 1))
            case 2 | 3:
                return self.loop(depth)
            case 4:
                return self.switch(depth)
            case 5:
                return self.effects()
            case 6:
                return [self.call()]
            case 7:
                return [self.declare()]
        return [self.assignment()]

    def statements(self, count: int, depth: int) -> list[str]:
        return [line for _ in range(count) for line in self.statement(depth)]

    def scope(self, depth: int) -> list[str]:
        outer = list(self.variables)
        lines = self.statements(self.rng.randint(1, 2), depth)
        self.variables = outer
        return lines
