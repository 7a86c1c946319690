"""Random operators from `In` to `Out` with given rates. None can fault."""

import math
import random
from collections.abc import Callable
from dataclasses import dataclass, field

from random_values import CHAR, INT, Token, Value, assign, mix


def indent(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


def block(head: str, body: list[str], end: str = "") -> list[str]:
    return [f"{head} {{", *indent(body), f"}}{end}"]


def loop(index: str, count: int | str, body: list[str]) -> list[str]:
    return block(f"for (int {index} = 0; {index} < {count}; {index}++)", body)


@dataclass
class Operator:
    rng: random.Random
    source: Token
    result: Token
    peek: int
    pop: int
    push: int
    members: list[str] = field(default_factory=list)
    init: list[str] = field(default_factory=list)

    def read(self, index: int | str) -> list[Value]:
        return self.source.scalars(f"In[{index}]")

    def write(self, index: int | str, values: list[Value]) -> list[str]:
        return assign(self.rng, self.result.scalars(f"Out[{index}]"), values)

    def spread(self) -> str:
        """An index into the window that follows the output index j."""
        step, start = self.rng.choice([1, 1, 2, 3, 7]), self.rng.randrange(self.peek)
        return self.rng.choice(
            [
                f"(j * {step} + {start}) % {self.peek}",
                f"j * {self.pop} / {self.push}",
                f"{self.peek - 1} - j * {self.pop} / {self.push}",
            ]
        )

    def each_output(self, *values: Value) -> list[str]:
        return loop("j", self.push, self.write("j", [*self.read(self.spread()), *values]))

    def key(self) -> str:
        """An unsigned number that depends on the data."""
        return f"(unsigned int){self.rng.choice(self.read(self.spread())).like(INT)}"


def straight_line(op: Operator) -> list[str]:
    """Gives each output a formula of its own."""
    picks = [op.rng.sample(range(op.peek), min(op.peek, 2)) for _ in range(op.push)]
    return [
        s for j, ps in enumerate(picks) for s in op.write(j, [v for p in ps for v in op.read(p)])
    ]


def gather(op: Operator) -> list[str]:
    return op.each_output(*op.read(op.spread()))


def resample(op: Operator) -> list[str]:
    """Drops inputs, or leaves outputs unwritten and so zero."""
    count = min(op.pop, op.push)
    return loop("j", count, op.write(f"j * {op.push // count}", op.read(f"j * {op.pop // count}")))


def weighted_sum(op: Operator) -> list[str]:
    """A sliding filter, or a matrix with a row for each output."""
    total = op.rng.choice(op.result.scalars()).type
    rows = op.push if op.push * op.peek <= 256 and op.rng.random() < 0.5 else 1
    taps = op.peek if rows > 1 else min(max(op.peek - op.push + 1, 1), 40)
    weight = f"sin(1.0 + i * 7 + j * 3 + k) / {math.sqrt(taps / 2):.2f}"
    op.members.append(f"{total.name} h[{rows}][{taps}];")
    fill = f"h[j][i] = {weight if total.is_float else '2 * (i * i + j * 5 + k) + 1'};"
    op.init += loop("j", rows, loop("i", taps, [fill]))
    row, index = ("j", "i") if rows > 1 else ("0", f"i + j % {op.peek - taps + 1}")
    add = f"sum += h[{row}][i] * {mix(op.rng, total, op.read(index))};"
    body = [
        f"{total.name} sum = 0;",
        *loop("i", taps, [add]),
        *op.write("j", [Value("sum", total)]),
    ]
    return loop("j", op.push, body)


def permutation(op: Operator) -> list[str]:
    n = op.push
    step = op.rng.choice([s for s in range(1, n + 1) if math.gcd(s, n) == 1])
    rows = op.rng.choice([d for d in range(1, n + 1) if n % d == 0])
    index = op.rng.choice(
        [
            f"{n - 1} - j",
            f"(j * {step} + k) % {n}",
            f"j % {rows} * {n // rows} + j / {rows}",
            "to[j]",
        ]
    )
    if index == "to[j]":
        op.members.append(f"int to[{n}] = {{{', '.join(map(str, op.rng.sample(range(n), n)))}}};")
    target, origin = op.rng.choice([("j", index), (index, "j")])
    if op.source == op.result:
        return loop("j", n, [f"Out[{target}] = In[{origin}];"])
    return loop("j", n, op.write(target, op.read(origin)))


def butterflies(op: Operator) -> list[str]:
    half = op.rng.choice([d for d in range(1, op.push) if op.push % (2 * d) == 0])
    low, high = f"b * {2 * half} + j", f"b * {2 * half} + j + {half}"
    pair = [*op.read(low), *op.read(high)]
    return loop(
        "b", op.push // (2 * half), loop("j", half, op.write(low, pair) + op.write(high, pair))
    )


def branches(op: Operator) -> list[str]:
    first, second = op.read(op.spread()), op.read(op.spread())
    test = op.rng.choice([f"{first[0].text} > {second[0].text}", f"{op.key()} % 3", "(j + k) % 2"])
    body = block(f"if ({test})", op.write("j", first))
    if op.rng.random() < 0.8:
        body += block("else", op.write("j", second))
    return loop("j", op.push, body)


def table_lookup(op: Operator) -> list[str]:
    size = op.rng.choice([4, 16, 256])
    op.members.append(f"int table[{size}];")
    op.init += loop("i", size, ["table[i] = (i + k + 1) * 1103515245;"])
    return op.each_output(Value(f"table[{op.key()} & {size - 1}]", INT))


def data_dependent_index(op: Operator) -> list[str]:
    return loop("j", op.push, op.write("j", op.read(f"{op.key()} % {op.peek}")))


def data_dependent_loop(op: Operator) -> list[str]:
    rounds = loop("i", f"(int)({op.key()} & 3)", ["t = t * 69069 + i;"])
    write = op.write("j", [*op.read(op.spread()), Value("t", INT)])
    return loop("j", op.push, ["int t = 12345;", *rounds, *write])


def scratch_array(op: Operator) -> list[str]:
    """Fills an array that looks like state but is not, and reads an output back."""
    kind = op.rng.choice(op.source.scalars()).type
    op.members.append(f"{kind.name} t[{op.peek}];")
    fill = loop("i", op.peek, [f"t[i] = {mix(op.rng, kind, op.read('i'))};"])
    last = op.write(0, op.result.scalars("Out[0]") + op.result.scalars(f"Out[{op.push - 1}]"))
    return fill + op.each_output(Value(f"t[{op.spread()}]", kind)) + last


def counter(op: Operator) -> list[str]:
    op.members.append("int n = k;")
    step = op.rng.choice(["n++;", f"n = (n + 3) % {op.rng.randint(4, 50)};", "n = n * 69069 + 1;"])
    return [*op.each_output(Value("(char)n", CHAR)), step]


def recurrence(op: Operator) -> list[str]:
    kind = op.rng.choice(op.source.scalars()).type
    op.members.append(f"{kind.name} s = 1;")
    step = f"s = s * {'0.5f' if kind.is_float else 3} + {mix(op.rng, kind, op.read(0))};"
    return [step, *op.each_output(Value("s", kind))]


def delay_line(op: Operator) -> list[str]:
    newest, length = op.rng.choice(op.read(0)), op.rng.randint(1, 9)
    op.members += [f"{newest.type.name} line[{length}];", "int at;"]
    step = [f"line[at] = {newest.text};", f"at = (at + 1) % {length};"]
    return op.each_output(Value("line[at]", newest.type)) + step


Form = Callable[[Operator], list[str]]
STATEFUL: list[Form] = [counter, recurrence, delay_line]


def stateless_forms(op: Operator, smooth: bool) -> list[Form]:
    """The forms that suit the operator's rates. A repeated one is likelier."""
    forms: list[Form] = [gather, resample, scratch_array] * 2
    forms += [weighted_sum] * 5
    if not smooth:
        forms += [branches, table_lookup] * 2
        forms.append(op.rng.choice([data_dependent_index, data_dependent_loop]))
    if op.push <= 6:
        forms += [straight_line] * 4
    if op.pop == op.push > 1:
        forms += [permutation] * 7
    if op.pop == op.push and op.push % 2 == 0:
        forms += [butterflies] * 7
    return forms


def operator_text(op: Operator, stateful: bool, smooth: bool) -> list[str]:
    form = op.rng.choice(STATEFUL if stateful else stateless_forms(op, smooth))
    work = block("work", form(op))
    init = block("init", op.init) if op.init else []
    window = f"window {{ In sliding({op.peek}, {op.pop}); Out tumbling({op.push}); }}"
    return block(f"Out = {form.__name__}(In)", [*op.members, *init, *work, window], ";")
