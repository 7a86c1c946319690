"""Tries one generated program on every target."""

import os
import random
import sys
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from campaign.inputs import Stimulus, random_stimulus
from campaign.outcomes import SOURCE, Leeway, OutOfTime, Reference, compare, interpret, run
from campaign.ways import OCLGRIND_LOG, Setting, Way, draw_flags, draw_setting
from generator.graphs import Program, random_program
from toolchain import ROOT, Failure, execute

#: Deep windows and decimation can swallow thousands of tokens before the first output.
ENOUGH_OUTPUT, LONGEST_INPUT = 40, 50_000

Question = tuple[Stimulus, Reference]


@dataclass(frozen=True)
class Case:
    """One run, with all that it takes to repeat it."""

    program: Program
    setting: Setting
    stimulus: Stimulus

    @property
    def leeway(self) -> Leeway:
        way = self.setting.way
        has_batches = way.is_live or any(a.startswith("--expansion") for a in self.setting.args)
        has_two_ends = len(self.program.outputs) > 1 or "sink" in self.program.uses
        return Leeway(way.is_library, way.is_live, has_batches or has_two_ends)


class Mismatch(Failure):
    def __init__(self, case: Case, failure: Failure) -> None:
        words = [case.setting.way.name, *case.setting.flags, *case.setting.args]
        super().__init__(f"{' '.join(words)}, length {case.stimulus.length}: {failure}")
        self.case = case
        #: Such as "value" or "fault". Shrinking keeps it.
        self.kind = str(failure).partition(":")[0]


@dataclass
class Bench:
    """Builds and runs programs in a folder of its own."""

    costreamc: Path
    device: str
    folder: Path
    built: tuple[str, tuple[str, ...]] | None = None

    def __post_init__(self) -> None:
        os.environ["POCL_CACHE_DIR"] = str(self.folder / "pocl")

    def objections(self, program: Program) -> str:
        """Makes `program` the one to work on, and gives its diagnostics."""
        (self.folder / SOURCE).write_text(program.text)
        return execute([self.costreamc, "check", SOURCE], self.folder, status=None).stderr

    def interpret(self, program: Program, stimulus: Stimulus) -> Reference:
        return interpret(self.costreamc, program, stimulus, self.folder)

    def build(self, program: Program, setting: Setting) -> Path:
        path = self.folder / ("libprogram.so" if setting.way.is_library else "program")
        if self.built != (program.text, setting.flags):
            self.built = None
            try:
                execute([self.costreamc, SOURCE, *setting.flags, "-o", path], self.folder)
            except Failure as failure:
                raise Failure(f"build: {failure}") from None
            self.built = program.text, setting.flags
        return path

    def check(self, case: Case, reference: Reference) -> None:
        way = case.setting.way
        try:
            path = self.build(case.program, case.setting)
            names = {"program": path, "device": self.device, "python": sys.executable, "root": ROOT}
            words = [word.format(**names) for word in way.command.split()]
            got = run([*words, *case.setting.args], case.program, case.stimulus, self.folder)
            log = self.folder / OCLGRIND_LOG
            if way.is_simulated and log.exists() and (reports := log.read_text().strip()):
                raise Failure(f"Oclgrind: {reports[:2000]}")
            compare(got, reference, case.leeway)
        except OutOfTime:
            raise
        except Failure as failure:
            raise Mismatch(case, failure) from None

    def steps_that_fire(self, flags: list[str]) -> dict[str, int]:
        said = execute([self.costreamc, "explain", "--stats", SOURCE, *flags], self.folder).stdout
        return {" ".join(row[:-1]): int(row[-1]) for row in map(str.split, said.splitlines())}


@dataclass
class Result:
    seed: int
    uses: list[str] = field(default_factory=list)
    ways: list[str] = field(default_factory=list)
    runs: int = 0
    #: Tokens and printed lines.
    outputs: int = 0
    faulted: bool = False
    slack: float = 0
    stats: dict[str, int] = field(default_factory=dict)
    seconds: float = 0
    failure: str = ""


@dataclass
class Trial:
    bench: Bench
    result: Result
    #: The most for each way. Fewer than three leave out the shortest inputs.
    runs: int

    def __post_init__(self) -> None:
        self.rng = random.Random(self.result.seed)
        self.program = random_program(self.rng)
        # A mutated index may be one that the first firing must get wrong.
        while "is outside" in (said := self.bench.objections(self.program)) or "by zero" in said:
            self.program = random_program(self.rng)
        if said:
            raise Failure(f"the compiler objects to the program:\n{said}")
        self.result.uses = sorted(self.program.uses)

    def prepare(self, length: int) -> Question:
        stimulus = random_stimulus(self.rng.getrandbits(64), self.program, length)
        return stimulus, self.bench.interpret(self.program, stimulus)

    def least_useful_input(self) -> Question:
        ports = self.program.inputs
        length = self.rng.randint(300, 1500) if ports else 1
        while True:
            stimulus, reference = self.prepare(length)
            outcome = reference.outcome
            least = min(map(len, outcome.tokens.values()), default=ENOUGH_OUTPUT)
            if least >= ENOUGH_OUTPUT or outcome.fault or length > LONGEST_INPUT:
                return stimulus, reference
            length *= 3

    @cached_property
    def questions(self) -> list[Question]:
        """A short input, a medium one and a long one."""
        medium = self.least_useful_input()
        length = medium[0].length
        short = self.rng.randrange(length // self.rng.choice([1, 4, 40]) + 1)
        long = length + self.rng.randint(5_000, 25_000)
        if not self.program.inputs:  # One iteration may be a great deal of work already.
            long = length + min(30, long * length // max(medium[1].outcome.size, 1) // 4)
        return [self.prepare(short), medium, self.prepare(long)]

    def try_setting(self, setting: Setting) -> None:
        result = self.result
        questions = self.questions[:-1] if setting.way.is_simulated else self.questions
        for stimulus, reference in questions[-self.runs :]:
            chosen = setting.with_random_args(self.rng, stimulus.length)
            self.bench.check(Case(self.program, chosen, stimulus), reference)
            result.runs += 1
            result.outputs += reference.outcome.size
            result.faulted |= bool(reference.outcome.fault)
            result.slack = max(result.slack, reference.slack)
        result.ways.append(f"{setting.way.target}: {setting.way.name}")

    def try_target(self, ways: list[Way], flags: list[str]) -> None:
        real = [way for way in ways if not way.is_simulated]
        # Oclgrind does not promise correctly rounded division, so strict programs refuse it.
        for choices in filter(None, [real] if self.program.strict else [ways, real]):
            with suppress(OutOfTime):
                self.try_setting(draw_setting(self.rng, choices, flags))
                return

    def run(self, ways: list[Way], steps: list[str], with_stats: bool) -> None:
        flags = draw_flags(self.rng, self.program, steps)
        for target in dict.fromkeys(way.target for way in ways):
            self.try_target([way for way in ways if way.target == target], flags)
        if with_stats:
            self.result.stats = self.bench.steps_that_fire(["--target=auto", *flags])
