"""Checks the interpreter's C against g++, on generated expressions and statements.

The interpreter shares its arithmetic with the compiler, so comparing the two cannot show that both
are wrong. Here the oracle is C++, built with UBSan. What docs/language.md defines and C does not is
written out again in semantics.h.
"""

import argparse
import random
import sys
from functools import partial
from pathlib import Path

from generator.statements import ARRAY_LENGTH, COSTREAM, CXX, Spelling, Writer
from generator.text import block
from toolchain import Failure, Toolchain, execute, run_tests

CASES_IN_A_PROGRAM = 200
ORACLE = Path(__file__).with_suffix(".h")
ORACLE_FLAGS = "-std=c++20 -w -fwrapv -ffp-contract=off -fsanitize=undefined,float-cast-overflow"
#: A float shows as the bits of a `double`, and every NaN as 1.
SHOW = """
void showInteger(long long value) { printf("%lld ", value); }
void showFloat(double value) {
  long long bits = 1;
  if (value == value) memcpy(&bits, &value, sizeof bits);
  showInteger(bits);
}"""


def case(seed: int, spelling: Spelling) -> list[str]:
    """A function that prints its variables on a line, after some statements."""
    rng = random.Random(seed)
    writer = Writer(rng, spelling, floats=rng.random() < 0.6, prefix=f"v{seed}")
    body = [writer.declare() for _ in range(5)] + writer.statements(rng.randint(1, 6), 2)
    for variable in writer.variables:
        indices = [f"[{index}]" for index in range(ARRAY_LENGTH)] if variable.is_array else [""]
        show = "showFloat" if variable.type.is_float else "showInteger"
        body += [f"{show}({variable.name}{index});" for index in indices]
    # These show an expression before any store converts it.
    body += [f"showInteger({writer.integer(3)});", f"showFloat({writer.number(3)});"]
    return writer.functions + block(f"void case{seed}()", [*body, 'printf("\\n");'])


def check(tools: Toolchain, seeds: range, folder: Path) -> None:
    def source(name: str, spelling: Spelling, main: str) -> Path:
        lines = [SHOW, *(line for seed in seeds for line in case(seed, spelling)), main]
        (folder / name).write_text("\n".join(lines))
        return folder / name

    calls = "".join(f"case{seed}();\n" for seed in seeds)
    ours = source(
        "cases.cos", COSTREAM, f"composite Main() {{ Cases() {{ work {{ {calls} }} }}; }}"
    )
    theirs = source("cases.cpp", CXX, f"int main() {{ {calls} }}")
    execute(["g++", *ORACLE_FLAGS.split(), "-include", ORACLE, theirs, "-o", "oracle"], folder)
    oracle = execute([folder / "oracle"], folder)
    if oracle.stderr:
        raise Failure(f"the oracle is not defined:\n{oracle.stderr[:2000]}")
    said = tools.interpreter(ours).run([], folder).stdout
    for seed, got, want in zip(seeds, said.splitlines(), oracle.stdout.splitlines(), strict=True):
        if got != want:
            raise Failure("\n".join([*case(seed, COSTREAM), "prints", got, "but g++ says", want]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    Toolchain.add_options(parser)
    parser.add_argument("--seed", type=int, default=0, help="of the first case")
    parser.add_argument("--count", type=int, default=CASES_IN_A_PROGRAM)
    options = parser.parse_args()
    tools, seeds = (
        Toolchain.from_options(options),
        range(options.seed, options.seed + options.count),
    )
    groups = [seeds[n : n + CASES_IN_A_PROGRAM] for n in range(0, len(seeds), CASES_IN_A_PROGRAM)]
    return run_tests((f"--seed={group[0]}", partial(check, tools, group)) for group in groups)


if __name__ == "__main__":
    sys.exit(main())
