"""Random stream programs. They are built from the top down, so their rates always balance."""

import math
import random
from dataclasses import dataclass
from fractions import Fraction

from generator import features, spellings
from generator.forms import Form, forms_for, forward, gather
from generator.large_forms import LARGE_FORMS, network_stage
from generator.operators import Operator, Path, Unit, Window
from generator.text import block, listed, loop
from generator.values import FLOAT, FLOATS, INT, INTEGERS, Mixer, Token, random_token

#: A program keeps to one family of sizes, so most have a period small enough to be tiled.
SIZE_FAMILIES = [
    [1],
    [1, 1, 1, 2],
    [1, 1, 1, 2, 3],
    [1, 2, 4, 8, 16],
    [1, 2, 3, 4, 6, 12],
    [1, 1, 2, 3, 5, 7],
    [1, 5, 10, 20, 100],
    [1, 4, 32, 64, 128, 256],
    [1, 3, 24, 96, 192, 384],
]
GAINS = [Fraction(g) for g in ["1"] * 9 + ["1/2", "1/2", "2", "2", "1/3", "3", "1/4", "2/3", "1/8"]]
LARGEST_BLOCK = 400
COMPLEX = Token(((FLOAT, None), (FLOAT, None)))
#: With `-D WIDE`, the program computes in `double`, which shows how much its own rounding matters.
#: Floats that would then take other branches are of the type `single`.
PRELUDE = ["typedef float single;", "#ifdef WIDE", "#define float double", "#endif"]


def is_simple(gain: Fraction) -> bool:
    return gain.numerator <= 8 and gain.denominator <= 16 and gain <= 4


def chain(parts: list[str]) -> list[str]:
    return block(
        "Out = pipeline(In)", [f"add {part}(k + {n});" for n, part in enumerate(parts)], ";"
    )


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
    #: Whether it is for --fp=strict. Otherwise its integers and prints are still exact, and its
    #: floats are continuous functions of those before them.
    strict: bool
    #: The names of its `extern int` variables.
    externs: list[str]
    #: The names of its features, forms and structures.
    uses: frozenset[str]


class Generator:
    """Each program leaves most features out, so that those it has meet often."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        style = rng.choices(["strict", "integers", "floats", "linear", "mixed"], [6, 6, 3, 2, 3])[0]
        self.unit = Unit(rng, Mixer(rng, style == "strict", style == "linear"), uses={style})
        families = {
            "integers": [INTEGERS],
            "mixed": [INTEGERS, FLOATS],
            "strict": [INTEGERS + FLOATS],
        }
        kinds = families.get(style, [FLOATS])
        self.tokens = [random_token(rng, kinds) for _ in range(rng.choice([1, 1, 1, 2, 3]))]
        self.sizes = rng.choice(SIZE_FAMILIES)
        self.features = rng.choices(
            list(features.FEATURES), list(features.FEATURES.values()), k=rng.randint(1, 5)
        )
        self.feature_chance = rng.choice([0, 0.3, 0.5, 0.7, 0.9])
        self.large_left = int(rng.random() < 0.25)
        self.unit.may_fault = features.fault in self.features
        self.composites: list[list[str]] = []
        self.streams: list[Stream] = []
        self.wiring: list[str] = []

    def size(self, limit: int = LARGEST_BLOCK) -> int:
        return self.rng.choice([size for size in self.sizes if size <= max(limit, 1)])

    def overlap(self) -> int:
        far = [self.rng.randint(4, 40), self.rng.randint(1, 200)]
        return self.rng.choice([0] * (3 if self.unit.mixer.linear else 8) + [1, 2, 3, *far])

    def type_of(self, token: Token) -> str:
        return f"stream<Fields{self.tokens.index(token)} s>" if token.is_nested else str(token)

    def operator(
        self,
        inputs: list[Window],
        outputs: list[Window],
        form: Form | None = None,
        required: features.Feature | None = None,
    ) -> list[str]:
        """With nothing to read it is a source, and with nothing to write a sink that prints."""
        op, rng = Operator(self.unit, inputs, outputs), self.rng
        sources, results = ([w for w in side if w.size] for side in (inputs, outputs))
        count = rng.choice([1, 1, 2, 2, 3]) * (rng.random() < self.feature_chance)
        if form and rng.random() < 0.85:  # Most features would keep it from what its form is for.
            count = 0
        chosen = rng.choices(self.features, k=count) + [features.prints] * (not results)
        chosen += [required] if required else []
        if not sources:
            op.keep(INT, rng.choice(["random() * 2e9", "(made++ + k) * 1103515245"]))
            op.members.append("int made;")
        for feature in chosen:
            self.unit.uses.add(feature.__name__)
            feature(op, rng.choice(rng.choice(results or sources).token.scalars()).type)
        rng.shuffle(sources)
        op.results += [value for w in sources[1:] for value in w.at(rng.randrange(w.size))]
        label = "source" if results else "sink"
        for result in results:
            if sources:
                path = Path(op, sources[0], result)
                label = (fill := form or rng.choice(forms_for(path))).__name__
                code = fill(path)
            else:
                code = loop("j", result.size, op.mixer.assign(result.at("j"), op.results))
            op.work += block("", code)
        self.unit.uses.add(label)
        return op.lines(label)

    def define(self, source: Token, result: Token, body: list[str]) -> str:
        name = f"Part{len(self.composites)}"
        ports = f"input {self.type_of(source)} In, output {self.type_of(result)} Out"
        self.composites.append(block(f"composite {name}({ports})", ["param int k;", *body]))
        return name

    def single(
        self, source: Token, result: Token, peek: int, pop: int, push: int, form: Form | None = None
    ) -> str:
        windows = Window("In", source, peek, pop), Window("Out", result, push, push)
        return self.define(source, result, self.operator([windows[0]], [windows[1]], form))

    def composite(self, source: Token, result: Token, gain: Fraction, budget: int) -> str:
        """Defines a composite of about `budget` operators that gives `gain` tokens for each one."""
        if budget > 1:
            structure = self.rng.choices(
                [self.pipeline, self.split_join, self.sandwich], [18, 12, 1]
            )[0]
            self.unit.uses.add(structure.__name__)
            return self.define(source, result, structure(source, result, gain, budget))
        if self.large_left:
            return self.large(source, result, gain)
        scale = self.size(LARGEST_BLOCK // max(gain.numerator, gain.denominator))
        pop, push = scale * gain.denominator, scale * gain.numerator
        return self.single(source, result, pop + self.overlap(), pop, push)

    def large(self, source: Token, result: Token, gain: Fraction) -> str:
        self.large_left -= 1
        self.unit.uses.add("large")
        if self.rng.random() < 0.15 and any(v.type.is_float for v in result.scalars()):
            return self.transform(source, result, gain)
        large = self.rng.choices(LARGE_FORMS, [form.weight for form in LARGE_FORMS])[0]
        peek, pop = large.rates(self.rng)
        parts = [self.single(source, result, peek, pop, pop, large.form)]
        for size in [2**n for n in range(1, pop.bit_length())] * large.is_staged:
            parts.append(self.single(result, result, size, size, size, network_stage))
        if gain != 1:
            parts.append(self.composite(result, result, gain, 1))
        return self.define(source, result, chain(parts))

    def transform(self, source: Token, result: Token, gain: Fraction) -> str:
        """The examples' FFT. At 4,096 points it passes through local memory in slices."""
        self.unit.uses.add("transform")
        self.unit.declarations += spellings.fourier_composites()
        points = self.rng.choice([8, 256, 4096, 4096])
        parts = [
            self.single(source, COMPLEX, 1, 1, 1, gather),
            self.define(COMPLEX, COMPLEX, [f"Out = Fft(In)({points});"]),
            self.composite(COMPLEX, result, gain, 1),
        ]
        return self.define(source, result, chain(parts))

    def sandwich(self, source: Token, result: Token, gain: Fraction, budget: int) -> list[str]:
        """Puts a copy between two operators that only the host can run."""
        parts = []
        for feature in (features.random_numbers, None, features.recursion):
            windows = [Window("In", source, 1, 1)], [Window("Out", source, 1, 1)]
            parts.append(self.define(source, source, self.operator(*windows, forward, feature)))
        return chain([*parts, self.composite(source, result, gain, budget // 2)])

    def pipeline(self, source: Token, result: Token, gain: Fraction, budget: int) -> list[str]:
        count = self.rng.randint(2, min(budget, 4))
        parts = []
        for left in reversed(range(count)):
            step = self.rng.choice([g for g in GAINS if is_simple(gain / g)]) if left else gain
            token = self.rng.choice(self.tokens) if left else result
            parts.append(self.composite(source, token, step, budget // count))
            source, gain = token, gain / step
        return chain(parts)

    def weights(self, count: int, even: bool) -> list[int]:
        unit = self.size(64)
        return [unit * (1 if even else self.rng.randint(1, 3)) for _ in range(count)]

    def split_join(self, source: Token, result: Token, gain: Fraction, budget: int) -> list[str]:
        rng = self.rng
        alike, has_source, has_sink = (rng.random() < chance for chance in (0.35, 0.08, 0.08))
        while True:
            count = rng.choice([2, 3, 4, 5, 8]) if alike else rng.randint(2, min(budget, 4))
            duplicate = rng.random() < 0.35 and not has_source
            split, join = self.weights(count, alike), self.weights(count, alike)
            split, join = split + [0] * has_source, join + [self.size(4)] * has_source
            split, join = split + [self.size(4)] * has_sink, join + [0] * has_sink
            shares = [1 if duplicate else Fraction(weight, sum(split)) for weight in split[:count]]
            gains = [gain * j / sum(join) / share for j, share in zip(join, shares, strict=False)]
            if all(map(is_simple, gains)):
                break
        if alike:
            branch = self.composite(source, result, gains[0], budget // 2)
            adds = loop("i", count, [f"add {branch}({rng.choice(['k', 'k + i'])});"])
        else:
            adds = [f"add {self.composite(source, result, g, budget // count)}(k);" for g in gains]
        for pop, push in [(0, self.size(4))] * has_source + [(self.size(4), 0)] * has_sink:
            self.unit.uses.add("zero rate")
            adds.append(f"add {self.single(source, result, pop, pop, push)}(k);")
        splitter = "duplicate()" if duplicate else f"roundrobin({listed(split)})"
        body = [f"split {splitter};", *adds, f"join roundrobin({listed(join)});"]
        return block("Out = splitjoin(In)", body, ";")

    def stream(self, rate: Fraction) -> Stream:
        self.streams.append(Stream(f"S{len(self.streams)}", self.rng.choice(self.tokens), rate))
        return self.streams[-1]

    def extend(self, source: Stream, budget: int) -> Stream:
        gains = [g for g in GAINS if g == 1 or is_simple(source.rate * g)]
        gain = Fraction(1) if self.large_left else self.rng.choice(gains)
        result = self.stream(source.rate * gain)
        name = self.composite(source.token, result.token, gain, budget)
        self.wiring.append(f"{result.name} = {name}({source.name})({self.rng.randrange(4)});")
        return result

    def junction(self, sources: list[Stream], count: int) -> list[Stream]:
        """Wires one operator from all of `sources` to `count` new streams."""
        self.unit.uses.add("hand wiring")
        period = math.lcm(*(s.rate.denominator for s in sources)) * self.size(4)
        results = [self.stream(Fraction(self.rng.randint(1, 3), period)) for _ in range(count)]
        windows = []
        for stream in sources + results:
            rate, is_input = int(stream.rate * period), stream in sources
            size = rate + self.overlap() * is_input
            windows.append(Window(stream.name, stream.token, size, rate))
        self.wiring += self.operator(windows[: len(sources)], windows[len(sources) :])
        return results

    def wire(self, budget: int) -> tuple[list[Stream], list[Stream]]:
        """Writes the body of `Main`, and gives its ports."""
        rng = self.rng
        count = rng.choices([0, 1, 2], [1, 10, 2])[0]
        inputs = [self.stream(Fraction(1)) for _ in range(count)]
        forks = rng.random() < 0.25
        share = budget // (max(count, 1) + 2 * forks)
        ends = [self.extend(start, share) for start in inputs or self.junction([], 1)]
        if forks:
            # One operator with two outputs, two readers of one stream, or a way round a stage.
            ends = self.junction(ends, 2) if len(ends) > 1 or rng.random() < 0.5 else ends * 2
            ends = [self.extend(end, share) for end in ends]
        if len(ends) > 1 and rng.random() < 0.6:
            ends = self.junction(ends + rng.sample(inputs, min(count, rng.randrange(2))), 1)
        if rng.random() < (0.05 if inputs else 0.5):
            self.junction([ends.pop()], 0)
        return inputs, ends

    def program(self, budget: int) -> Program:
        inputs, outputs = self.wire(budget)
        unit = self.unit
        ports = [f"input {self.type_of(s.token)} {s.name}" for s in inputs]
        ports += [f"output {self.type_of(s.token)} {s.name}" for s in outputs]
        inner = [
            f"{self.type_of(s.token)} {s.name};" for s in self.streams if s not in inputs + outputs
        ]
        main = block(f"composite Main({listed(ports)})", ["int k = 1;", *inner, *self.wiring])
        head = PRELUDE + [
            f"typedef {t} Fields{n};" for n, t in enumerate(self.tokens) if t.is_nested
        ]
        head += spellings.FIRING_PRELUDE * ("large" in unit.uses) + unit.declarations
        text = "\n\n".join("\n".join(lines) for lines in [head, *self.composites, main]) + "\n"
        return Program(text, inputs, outputs, unit.mixer.strict, unit.externs, frozenset(unit.uses))


def random_program(rng: random.Random) -> Program:
    generator = Generator(rng)
    # The more its operators do, the fewer a program has, which bounds the kernels to build.
    is_busy = generator.large_left or generator.feature_chance > 0.5
    return generator.program(rng.randint(1, 4) if is_busy else rng.randint(2, 10))
