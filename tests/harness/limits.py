"""Tests that a program past a limit is refused, and that one within them compiles and runs.

Everything runs under a cap on memory and on CPU time, each several times what it should need.
"""

import argparse
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

from command_line import expect, expect_in
from toolchain import Failure, Words, execute, run_tests

CAPS = ("prlimit", f"--as={3 << 30}", "--cpu=60", "--core=0")
PORTS = "(input stream<int x> In, output stream<int x> Out)"
#: Reverses each block of n tokens and adds to them, or keeps only the first m of that.
BLOCK = f"""composite Block{PORTS} {{
  param int n, int m;
  Out = Block(In) {{
    work {{ for (int i = 0; i < m; i++) Out[i].x = In[n - 1 - i].x + i; }}
    window {{ In tumbling(n); Out tumbling(m); }}
  }};
}}
"""
ONE = "Out = Block(In)(1, 1);"


def each(count: int, text: str) -> str:
    """`text` for each number N, where M is the number after it."""
    return "".join(text.replace("N", str(n)).replace("M", str(n + 1)) for n in range(count))


def in_main(code: str, before: str = "") -> str:
    return f"{before}\n{BLOCK}composite Main{PORTS} {{ {code} }}\n"


def in_work(code: str, before: str = "") -> str:
    return in_main(f"Out = F(In) {{ work {{ int a = In[0].x; {code}; Out[0].x = a; }} }};", before)


def distinct(count: int, operator: str) -> str:
    """A pipeline of operators that differ in their `k`."""
    stage = f"composite Stage{PORTS} {{ param int k; Out = Stage(In) {{ {operator} }}; }}"
    return in_main(f"Out = pipeline(In) {{ {each(count, 'add Stage(N);')} }};", stage)


def refused() -> Iterator[tuple[str, str, str]]:
    """Names, programs, and what the message must say."""
    yield "file", " " * (65 << 20), "limit of 64 MiB"
    yield "includes", '#include "comment.h"\n' * 100, "limit of 64 MiB"
    yield "tokens", ";" * (60 << 20), "more than 4000000 tokens"
    yield "name", in_work("int " + "b" * 5000), "limit of 4096 letters"
    yield "self-include", '#include "app.cos"', "more than 256 deep"
    yield "macros", each(50, "#define DM DN DN\n") + "D50", "more than 4000000 tokens"
    text = f'#define D0 "{"x" * 100_000}"\n' + each(18, "#define DM DN DN\n")
    yield "strings", in_work("println(D18)", text), "more than 4000000 tokens"
    yield "brackets", in_work("a = " + "(" * 100_000), "more than 256 deep"
    yield "operators", in_work("a = " + "- " * 100_000 + "a"), "more than 2000 deep"
    yield "statements", in_work("if (a) " * 100_000 + "a++"), "more than 2000 deep"
    yield "type", in_work("int " + "*" * 100_000 + "p"), "more than 256 deep"
    structs = "struct S0 { int a[0]; };" + each(60, "struct SM { struct SN a, b; };")
    yield "fields", in_work("", structs), "more than 1000000 fields"
    calls = each(200, "void fM(int a) { " + "if (a) " * 1000 + "fN(a); }")
    yield "calls", in_work("f200(a)", "void f0(int a) {}" + calls), "limit of 100000"
    yield "array", in_work("int t[1 << 27]"), "limit of 256 MiB"
    yield "globals", in_work("", each(100, "int gN[1 << 25];")), "limit of 512 MiB"
    yield "variables", in_main(each(100, "int gN[1 << 25];") + ONE), "limit of 512 MiB"
    yield "window", in_main("Out = Block(In)(1 << 27, 1);"), "limit of 256 MiB"
    routers = "split roundrobin(1 << 29); add Block(1, 1); join roundrobin();"
    yield "weight", in_main(f"Out = splitjoin(In) {{ {routers} }};"), "268435456"
    yield "rates", in_main(f"Out = pipeline(In) {{ {'add Block(997, 1);' * 20} }};"), "2^63"
    yield "nodes", in_main("Out = pipeline(In) { for (;;) add Block(1, 1); };"), "100000 parts"
    yield "composites", in_main("Out = Main(In)();"), "256"
    yield "steps", in_main("for (;;) { int t[1 << 16]; }" + ONE), "500000000 steps"
    yield "errors", in_work(each(20_000, "a = wN;"), each(20_000, "int vN;")), "not shown"


def accepted() -> Iterator[tuple[str, str]]:
    """Programs on which the optimiser must give up in time."""
    yield "nested-loops", in_work(each(200, "for (int iN = 0; iN < 2; iN++) ") + "a = a * a + 1")
    doubling = "int f0(int x) { return x * x; }" + each(50, "int fM(int x) { return fN(fN(x)); }")
    yield "doubling-calls", in_work("a = f50(a)", doubling)
    copy = "Out = F(In) { work { Out[0] = In[0]; } };"
    yield "large-tokens", in_main(copy).replace(f"Main{PORTS}", "Main" + LARGE_PORTS)
    table = "int t[1 << 23]; init { t[k] = 1; } work { Out[0].x = t[In[0].x & 255]; }"
    yield "large-tables", distinct(100, table)
    loop = (
        "work { int t = In[0].x; for (int i = 0; i < 1 << 30; i++) t = t * t + k; Out[0].x = t; }"
    )
    yield "long-firings", distinct(500, loop)


LARGE_PORTS = PORTS.replace("int x", "char x[1 << 27]")


def is_refused(costreamc: Words, source: str, message: str, folder: Path) -> None:
    (folder / "app.cos").write_text(source)
    (folder / "comment.h").write_text("//" + " " * (1 << 20))
    expect_in(execute([*costreamc, "app.cos"], folder, 1).stderr, "error: ", message)


def is_planned(costreamc: Words, source: str, folder: Path) -> None:
    (folder / "app.cos").write_text(source)
    execute([*costreamc, "graph", "app.cos", "-o", "app.json"], folder)
    expect_in((folder / "app.json").read_text(), '"regions"')


def endless_source(costreamc: Words, folder: Path) -> None:
    expect_in(execute([*costreamc, "check", "/dev/zero"], folder, 1).stderr, "limit of 64 MiB")


def small_address_space(costreamc: Words, folder: Path) -> None:
    command = [*CAPS, f"--as={150 << 20}", costreamc[-1], "check", "app.cos"]
    expect_in(execute(command, folder, 1).stderr, "costreamc: error: ")


def coprime_rates(costreamc: Words, blocks: list[tuple[int, int]], folder: Path) -> None:
    """One steady iteration is 10^12 tokens, so no buffer may hold one."""
    adds = "".join(f"add Block({n}, {m});" for n, m in blocks)
    (folder / "app.cos").write_text(in_main(f"Out = pipeline(In) {{ {adds} }};"))
    tokens = np.arange(3_000_000, dtype=np.int32)
    tokens.tofile(folder / "in.bin")
    for n, m in blocks:
        rows = tokens[: len(tokens) // n * n].reshape(-1, n)
        tokens = (rows[:, ::-1][:, :m] + np.arange(m, dtype=np.int32)).ravel()
    execute([*costreamc, "app.cos"], folder)
    for program in (["./app", "--device=cpu"], [*costreamc, "run", "app.cos", "--interpret", "--"]):
        measure = ["time", "--format=%M", "--output=peak"]
        execute([*measure, *program, "--in=in.bin", "--out=out.bin"], folder)
        expect(np.array_equal(np.fromfile(folder / "out.bin", np.int32), tokens), True)
        if (peak := int((folder / "peak").read_text()) >> 10) > 768:  # PoCL's compiler takes 300.
            raise Failure(f"{program} took {peak} MiB")


def tests(costreamc: Words) -> Iterator[tuple[str, Callable[[Path], None]]]:
    for name, source, message in refused():
        yield name, partial(is_refused, costreamc, source, message)
    yield "endless-source", partial(endless_source, costreamc)
    yield "small-address-space", partial(small_address_space, costreamc)
    for name, source in accepted():
        yield name, partial(is_planned, costreamc, source)
    yield (
        "coprime-blocks",
        partial(coprime_rates, costreamc, [(n, n) for n in (997, 991, 983, 977)]),
    )
    yield "coprime-ratios", partial(coprime_rates, costreamc, [(997, 991), (983, 977), (971, 967)])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("costreamc", type=Path)
    parser.add_argument("names", nargs="*", help="by default all")
    options = parser.parse_args()
    every = tests([*CAPS, options.costreamc.resolve()])
    return run_tests(test for test in every if not options.names or test[0] in options.names)


if __name__ == "__main__":
    sys.exit(main())
