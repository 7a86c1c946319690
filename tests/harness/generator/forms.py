"""Ways in which an operator's outputs follow from its window, at any rates. None can fault."""

import math
from collections.abc import Callable

from generator.operators import Path
from generator.text import block, listed, loop
from generator.values import INT, Scalar, Value

Form = Callable[[Path], list[str]]


def straight_line(path: Path) -> list[str]:
    """Gives each output a formula of its own."""
    picks = [path.rng.sample(range(path.peek), min(path.peek, 2)) for _ in range(path.push)]
    values = [[value for index in pick for value in path.read(index)] for pick in picks]
    return [line for j in range(path.push) for line in path.write(j, values[j])]


def forward(path: Path) -> list[str]:
    """Stores results and inputs as they are, so that no arithmetic stands in between."""
    lines, waiting = [], list(path.op.results)
    for target in (value for j in range(path.push) for value in path.result.at(j)):
        values = [waiting.pop()] if waiting else path.op.sample()
        lines += path.mixer.assign([target], [path.rng.choice(values)])
    return lines


def gather(path: Path) -> list[str]:
    return path.each_output(*path.read(path.spread()))


def resample(path: Path) -> list[str]:
    """Drops inputs, or leaves outputs unwritten and so zero."""
    count = min(path.pop, path.push)
    stride = path.pop // count
    origin = f"j * {stride} + {path.rng.randrange(path.peek - (count - 1) * stride)}"
    return loop("j", count, path.write(f"j * {path.push // count}", path.read(origin)))


def weights(path: Path, kind: Scalar, rows: int, taps: int) -> str:
    """Defines a table whose rows keep a float near 1, and gives its name."""
    name = path.fresh("h")
    weight = f"sin(1.0 + i * i * 7 + j * 3 + k) / {math.sqrt(taps / 2):.2f}"
    fill = f"{name}[j][i] = {weight if kind.is_float else '2 * (i * i + j * 5 + k) + 1'};"
    path.op.members.append(f"{kind.name} {name}[{rows}][{taps}];")
    path.op.init += loop("j", rows, loop("i", taps, [fill]))
    return name


def weighted_sum(path: Path, most_taps: int = 40) -> list[str]:
    """A sliding filter, or a matrix with a row for each output."""
    kind = path.any_type()
    rows = path.push if path.push * path.peek <= 256 and path.rng.random() < 0.5 else 1
    taps = path.peek if rows > 1 else min(max(path.peek - path.push + 1, 1), most_taps)
    row, index = ("j", "i") if rows > 1 else ("0", f"i + j % {path.peek - taps + 1}")
    term = f"{weights(path, kind, rows, taps)}[{row}][i] * {path.mixer.mix(kind, path.read(index))}"
    body = [
        f"{kind.name} sum = {path.rng.choice([0, 0, 1])};",
        *loop("i", taps, [f"sum += {term};"]),
        *path.write("j", [Value("sum", kind)]),
    ]
    return loop("j", path.push, body)


def permutation(path: Path) -> list[str]:
    n, rng = path.push, path.rng
    step = rng.choice([s for s in range(1, n + 1) if math.gcd(s, n) == 1])
    rows = rng.choice([d for d in range(1, n + 1) if n % d == 0])
    formulas = [f"{n - 1} - j", f"(j * {step} + k) % {n}", f"j % {rows} * {n // rows} + j / {rows}"]
    index = rng.choice(formulas)
    if n <= 400 and rng.random() < 0.25:
        table = path.fresh("to")
        path.op.members.append(f"int {table}[{n}] = {{{listed(rng.sample(range(n), n))}}};")
        index = f"{table}[j]"
    target, origin = rng.choice([("j", index), (index, "j")])
    if path.source.token == path.result.token and not path.op.results:
        return loop("j", n, [f"{path.result.stream}[{target}] = {path.source.stream}[{origin}];"])
    return loop("j", n, path.write(target, path.read(origin)))


def butterflies(path: Path) -> list[str]:
    half = path.rng.choice([d for d in range(1, path.push) if path.push % (2 * d) == 0])
    low, high = f"b * {2 * half} + j", f"b * {2 * half} + j + {half}"
    pair = [*path.read(low), *path.read(high)]
    body = path.write(low, pair) + path.write(high, pair)
    return loop("b", path.push // (2 * half), loop("j", half, body))


def branches(path: Path) -> list[str]:
    larger = f"{path.decider().text} > {path.decider().text}"
    test = path.rng.choice([larger, f"{path.key()} % 3", "(j + k) % 2"])
    first, second = (path.write("j", path.read(path.spread())) for _ in range(2))
    ways = [
        block(f"if ({test})", first),
        block(f"if ({test})", first) + block("else", second),
        [*block(f"if ({test})", [*first, "continue;"]), *second],
        block(f"switch ({path.key()} & 3)", ["case 0:", *first, "break;", "case 2:", *second]),
        [*first, f"if ({path.key()} % 16 == 0) {path.rng.choice(['break', 'return'])};"],
    ]
    return loop("j", path.push, path.rng.choice(ways))


def table_lookup(path: Path) -> list[str]:
    size, table = path.rng.choice([4, 16, 256, 1024]), path.fresh("table")
    path.op.members.append(f"int {table}[{size}];")
    path.op.init += loop("i", size, [f"{table}[i] = (i * i + k + 1) * 1103515245;"])
    rounds = loop("i", path.rng.choice([1, 1, 2, 12]), [f"t = t >> 7 ^ {table}[t & {size - 1}];"])
    write = path.write("j", [*path.read(path.spread()), Value("t", INT)])
    return loop("j", path.push, [f"int t = {path.key()};", *rounds, *write])


def data_dependent_index(path: Path) -> list[str]:
    ways = [("j", f"{path.key()} % {path.peek}"), (f"{path.key()} % {path.push}", path.spread())]
    target, origin = path.rng.choices(ways, [3, 1])[0]
    return loop("j", path.push, path.write(target, path.read(origin)))


def data_dependent_loop(path: Path) -> list[str]:
    rounds = loop("i", f"(int)({path.key()} & 3)", ["t = t * 69069 + i;"])
    write = path.write("j", [*path.read(path.spread()), Value("t", INT)])
    return loop("j", path.push, ["int t = 12345;", *rounds, *write])


def scratch_array(path: Path) -> list[str]:
    """Fills an array that looks like state but is not, and reads an output back."""
    kind, array = path.any_type(), path.fresh("t")
    path.op.members.append(f"{kind.name} {array}[{path.peek}];")
    fill = loop("i", path.peek, [f"{array}[i] = {path.mixer.mix(kind, path.read('i'))};"])
    last = path.write(0, path.result.at(0) + path.result.at(path.push - 1))
    return fill + path.each_output(Value(f"{array}[{path.spread()}]", kind)) + last


def overwritten_input(path: Path) -> list[str]:
    """Changes its window, which no later firing may see."""
    index = path.rng.randrange(path.peek)
    return path.mixer.assign(path.read(index), path.read(0) + path.read(index)) + gather(path)


def forms_for(path: Path) -> list[Form]:
    """The forms that suit the rates. A repeated one is likelier."""
    forms: list[Form] = [gather, gather, resample, resample, scratch_array, scratch_array]
    forms += [overwritten_input] + [weighted_sum] * 5
    if path.mixer.linear:
        forms += [resample] * (20 if path.push > path.pop else 0) + [weighted_sum] * 8
    else:
        forms += [branches, table_lookup] * 2 + [data_dependent_index, data_dependent_loop]
    if path.pop > path.push:
        forms += [resample] * 6
    if path.push <= 6:
        forms += [straight_line] * 4 + [forward] * (20 if path.op.results else 2)
    if path.pop == path.push > 1:
        forms += [permutation] * 7
    if path.pop == path.push and path.push % 2 == 0:
        forms += [butterflies] * 7
    return forms
