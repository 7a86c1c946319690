"""Tests that a bad index or divisor in a kernel names its line, and touches no other memory."""

import argparse
import sys
from pathlib import Path

import numpy as np

from command_line import expect, expect_in
from toolchain import Toolchain, execute, run_tests

#: Code that is safe while `bad` is 0, and the size of its windows.
CASES = (
    ("Out[bad].v = In[0].v;", 1),
    ("Out[0].v = In[bad].v;", 1),
    ("int a[4][4]; a[1][bad] = 1; Out[0].v = a[In[0].v & 3][0];", 1),
    ("Out[0].v = table[bad];", 1),
    ("Out[0].v = 7 / !bad + 7 % !bad;", 1),
    # These two are spread over work-items.
    ("for (int i = 0; i < 2048; i++) Out[i + 2048 * (i == 9) * bad].v = In[i].v;", 2048),
    ("int h[4]; for (int i = 0; i < 2048; i++) h[(i & 3) + bad]++; Out[0].v = h[1];", 2048),
)
#: Just before, just after, and what 32 bits would take for 0.
BAD = (-1, 4, 1 << 32)
TOKEN = np.dtype([("at", "i8"), ("v", "i8")])


def program() -> str:
    """Case n is on line n + 1, and takes `v` for `bad` in a firing whose first `at` is n + 1."""
    token = "stream<long at, long v>"
    lines = [
        f"S{line} = Case{line}(S{line - 1}) {{ int table[4] = {{1, 2, 3, 4}}; work {{ "
        f"long bad = In[0].at == {line} ? In[0].v : 0; {code} Out[0].at = In[0].at; "
        f"Out[0].v = In[0].at ? In[0].v : Out[0].v; }} "
        f"window {{ In tumbling({size}); Out tumbling({size}); }} }};".replace(
            "In", f"S{line - 1}"
        ).replace("Out", f"S{line}")
        for line, (code, size) in enumerate(CASES, 1)
    ]
    inner = ", ".join(f"S{line}" for line in range(1, len(CASES)))
    ports = f"input {token} S0, output {token} S{len(CASES)}"
    return f"composite Main({ports}) {{ {token} {inner}; " + "\n".join(lines) + "}"


def test(toolchain: Toolchain, folder: Path) -> None:
    source = folder / "app.cos"
    source.write_text(program())
    plan = execute([toolchain.costreamc, "explain", source], folder).stdout
    expect((plan.count("  looped "), plan.count("Host,")), (len(CASES), 0))
    compiled = toolchain.compile(source, [], folder)
    for line in range(1, len(CASES) + 1):
        for bad in BAD:
            tokens = np.zeros(2048, TOKEN)
            tokens[0] = (line, bad)
            tokens.tofile(folder / "in.bin")
            for runner in filter(None, (compiled.simulated, compiled.native)):
                done = runner.run(["--in=in.bin", "--out=out.bin"], folder, 1)
                expect_in(done.stderr, f"app.cos:{line}:")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    Toolchain.add_options(parser)
    toolchain = Toolchain.from_options(parser.parse_args())
    return run_tests([("kernel faults", lambda folder: test(toolchain, folder))])


if __name__ == "__main__":
    sys.exit(main())
