"""Tests `--library` and the Python package, as their users see them."""

import argparse
import contextlib
import io
import os
import random
import sys
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np

import costream
import suite
from command_line import Session, expect, expect_in
from toolchain import ROOT, Failure, execute, run_tests
from transcripts import check_page

GAIN = """
extern int gain = 2;
composite Main(input stream<int x> In, output stream<int x> Out) {
  stream<int x> Scaled;
  Scaled = Scale(In) { work { Scaled[0].x = gain * In[0].x; } };
  Out = Pair(Scaled) {
    work { Out[0].x = Scaled[0].x + Scaled[1].x; }
    window { Scaled sliding(2, 1); }
  };
}
"""

# A written global, an `init` that reads an extern, prints, and locals far beyond a thread's stack.
TALLY = """
extern int first = 100;
int total;
composite Main(input stream<int x> In, output stream<int x> Out) {
  Out = Tally(In) {
    init { total += first; println("from ", first); }
    work {
      int big[20000000];
      big[In[0].x] = In[0].x;
      total += big[In[0].x];
      Out[0].x = total;
    }
  };
}
"""

PORTS = """
composite Main(input stream<float re, float im> Z, input stream<char new, double class> Mixed,
               output stream<double x> Sum, output stream<short v[3]> Codes) {
  (Sum, Codes) = Combine(Z, Mixed) {
    work {
      Sum[0].x = Z[0].re + 10 * Z[0].im + Mixed[0].class;
      for (int k = 0; k < 3; k++) Codes[0].v[k] = 12 / Mixed[0].new + k;
    }
  };
}
"""

SQUARES = """
composite Main(output stream<int x> Out) {
  Out = Squares() { int n; work { Out[0].x = n * n; n++; } };
}
"""

GAPS = """
composite Main(output stream<int x> Out) {
  stream<int x> S;
  S = Squares() {
    int n;
    work { for (int i = 0; i < 3; i++, n++) S[i].x = n * n; }
    window { S tumbling(3); }
  };
  Out = Gaps(S) { work { Out[0].x = S[1].x - S[0].x; } window { S sliding(2, 1); } };
}
"""

TWO_LIBRARIES = """
#include "gain.h"
#include "ports.h"
#include "tally.h"
#include <cassert>
#include <csignal>

int main() {
  costream::Instance tally(tally_program());
  tally.push(std::vector{1, 2});
  assert(tally.prints() == "from 100\\n");
  struct sigaction action;
  for (int signal : {SIGSEGV, SIGBUS, SIGINT, SIGPIPE})
    assert(sigaction(signal, nullptr, &action) == 0 && action.sa_handler == SIG_DFL);
  stack_t stack;
  assert(sigaltstack(nullptr, &stack) == 0 && stack.ss_flags == SS_DISABLE);

  costream::Instance gain(gain_program());
  gain.push(tally.pull<int>());
  assert(gain.pull<int>() == std::vector{408});
  auto isRefused = [](auto call) {
    try {
      call();
    } catch (const costream::Error &error) {
      return error.status == COSTREAM_MISUSE;
    }
    return false;
  };
  assert(isRefused([&] { gain.set("gain", 2.0F); }));
  assert(isRefused([&] { gain.push(std::vector{2.0F}); }));
  assert(isRefused([&] { gain.pull<float>(); }));
  static_assert(sizeof(ports_Mixed_token) == 16 && offsetof(ports_Mixed_token, class_) == 8);

  int x[2] = {};
  size_t count = 0;
  assert(costream_push(gain.get(), 1, x, 1) == COSTREAM_MISUSE);
  assert(costream_push(gain.get(), 0, nullptr, 1) == COSTREAM_MISUSE);
  assert(costream_push(gain.get(), 0, x, -1) == COSTREAM_MISUSE);
  assert(costream_pull(gain.get(), -1, x, 1, &count) == COSTREAM_MISUSE);
  assert(costream_set(gain.get(), "gain", x, sizeof x) == COSTREAM_MISUSE);
  assert(costream_advance(gain.get(), 1) == COSTREAM_MISUSE);
  gain.push(x);
  gain.flush();
  assert(costream_push(gain.get(), 0, x, 1) == COSTREAM_MISUSE);
  assert(gain.pull<int>() == (std::vector{206, 0}));
}
"""


@contextlib.contextmanager
def raises(kind: type[Exception], *parts: str) -> Iterator[list[Any]]:
    caught: list[Any] = []
    try:
        yield caught
    except kind as error:
        expect_in(str(error), *parts)
        caught.append(error)
    else:
        raise Failure(f"no {kind.__name__} about {parts}")


def program(s: Session, text: str, device: str | int = "auto") -> costream.Program:
    s.write("app.cos", text)
    return costream.compile(s.folder / "app.cos", device=device)


def docs(s: Session) -> None:
    path = f"{s.costreamc.parent}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    check_page("docs/library.md", s.folder, {"PATH": path, "PYTHONPATH": str(ROOT / "python")})


def in_chunks(library: costream.Program, x: suite.Array, sizes: Callable[[], int]) -> suite.Array:
    pieces, done = [], 0
    while done < len(x):
        pieces.append(library.push(x[done : (done := done + sizes())]))
    return np.concatenate([*pieces, library.flush()])


def chunks(name: str, tokens: int, s: Session) -> None:
    """The whole input is several batches, and the start of it also goes a token at a time."""
    case, rng = suite.CASES[name], random.Random(1)
    flat = suite.random_input(case, tokens, np.random.default_rng(1))
    for fp in ("strict", "fast"):
        library = costream.compile(suite.source(name), fp=fp)
        x = flat.reshape(-1, *library.inputs["In"].shape)
        whole = library(x)
        expect(suite.mismatch(whole, case.reference(flat)), None)
        uneven = in_chunks(library, x, lambda: int(10 ** rng.uniform(0, 5.5)) - 1)
        expect(uneven.tobytes() == whole.tobytes(), True)
    single = in_chunks(library, x[:700], lambda: 1)
    expect(single.tobytes(), library(x[:700]).tobytes())


def running_totals(s: Session) -> None:
    total = program(
        s, GAIN.replace("{ work { Scaled[0].x = gain *", "{ int n; work { Scaled[0].x = n +=")
    )
    x = np.arange(20_000, dtype=np.int32)
    want = np.cumsum(x)[:-1] + np.cumsum(x)[1:]
    expect(total(x).tolist(), want.tolist())
    expect(in_chunks(total, x, lambda: 777).tolist(), want.tolist())


def externs(s: Session) -> None:
    gain = program(s, GAIN)
    expect(s.output("explain", "app.cos").count("Host"), 0)
    expect(gain.push([1, 2]).tolist(), [6])
    gain.set(gain=100)
    expect(gain.push([3, 4]).tolist(), [304, 700])  # Scale had fired for the 2.
    expect(gain([1, 2]).tolist(), [300])
    with raises(TypeError, "'loss'", "gain"):
        gain.set(loss=1)
    with raises(TypeError, "int32", "float64"):
        gain.set(gain=0.5)
    with raises(ValueError, "2147483647"):
        gain.set(gain=1 << 31)
    with raises(ValueError, "shape"):
        gain.set(gain=[1, 2])


def state_and_reset(s: Session) -> None:
    tally, other = program(s, TALLY), program(s, TALLY)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        expect(tally.push([1, 2]).tolist(), [101, 103])
        expect(other.push([5]).tolist(), [105])
        tally.set(first=7)
        expect(tally.push([3]).tolist(), [106])
        tally.reset()
        expect(tally.push([3]).tolist(), [10])
    expect(printed.getvalue(), "from 100\nfrom 100\nfrom 7\n")


def threads(s: Session) -> None:
    s.write("gain.cos", GAIN)
    s.output("gain.cos", "--library")

    def work(factor: int) -> list[int]:
        with costream.load(s.folder / "libgain.so") as gain:
            gain.set(gain=factor)
            return in_chunks(gain, np.ones(3000, np.int32), lambda: 30).tolist()

    with ThreadPoolExecutor(4) as pool:
        expect(list(pool.map(work, range(4))), [[2 * factor] * 2999 for factor in range(4)])


def several_ports(s: Session) -> None:
    ports = program(s, PORTS)
    z = np.array([1 + 2j, 3 + 4j, 5], np.complex64)
    mixed = np.array([(1, 100), (4, 200), (0, 0)], ports.inputs["Mixed"].dtype)
    expect(len(ports.push(Z=z)["Sum"]), 0)
    given = ports.push(Mixed=mixed[:1])
    expect((given["Sum"].tolist(), given["Codes"].tolist()), ([121], [[12, 13, 14]]))
    with raises(costream.Fault, "app.cos:7:", "division by zero") as caught:
        ports.push(Mixed=mixed[1:])
    expect(caught[0].output["Sum"].tolist(), [243])
    with raises(ValueError, "reset"):
        ports.push(Z=z)
    expect(ports(Z=[[1, 1], [2, 2]], Mixed=mixed[1::-1])["Sum"].tolist(), [211, 122])

    expect(ports(Z=[[1, 1]], Mixed=[(4, 0.5)])["Sum"].tolist(), [11.5])
    with raises(TypeError, "'Mixed'", "a tuple for each (new, class)"):
        ports.push(Mixed=[1, 2])
    with raises(TypeError, "'new'", "int8", "float64"):
        ports.push(Mixed=[(1.5, 2)])
    with raises(ValueError, "'new'", "127"):
        ports.push(Mixed=[(300, 2)])
    with raises(TypeError, "Z=..., Mixed=..."):
        ports(z, mixed)
    with raises(TypeError, "'Z'", "float32", "complex128"):
        ports.push(Z=z.astype(np.complex128))
    with raises(ValueError, "(n, 2)", "(6,)", "reshape(-1, 2)"):
        ports.push(Z=z.view(np.float32))
    with mock.patch("os.getpid", return_value=0), raises(costream.Error, "fork", "spawn"):
        ports.flush()
    ports.close()
    with raises(ValueError, "closed"):
        ports.flush()


def no_input(s: Session) -> None:
    squares = program(s, SQUARES)
    expect([squares.advance(n).tolist() for n in (2, 0, 3)], [[0, 1], [], [4, 9, 16]])
    with raises(TypeError, "advance"):
        squares([1])
    # The start-up leaves tokens for firings of the next iteration, which must wait for it.
    gaps = program(s, GAPS)
    expect([gaps.advance(1).tolist() for _ in range(2)], [[1, 3, 5], [7, 9, 11]])


def failures(s: Session) -> None:
    with raises(costream.CompileError, "app.cos:5:", "'loss'", "^"):
        program(s, GAIN.replace("gain *", "loss *"))
    with warnings.catch_warnings(), raises(costream.CompileWarning, "did you mean '='"):
        warnings.simplefilter("error")
        program(s, GAIN.replace("Out[0].x =", "Out[0].x =="))
    with raises(costream.Error, "matches no device"):
        program(s, GAIN, device=99)
    with raises(ValueError, "auto, gpu, cpu"):
        program(s, GAIN, device="tpu")
    with raises(costream.Error, "cannot load"):
        costream.load(s.folder / "libabsent.so")


def from_cpp(s: Session) -> None:
    for name, text in {"gain": GAIN, "tally": TALLY, "ports": PORTS}.items():
        s.write(f"{name}.cos", text)
        s.output(f"{name}.cos", "--library")
    exported = execute(["nm", "-D", "--defined-only", "libgain.so"], s.folder).stdout
    expect(exported.split()[2:], ["gain_program"])
    strict = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]
    execute(["cc", "-std=c99", *strict, "-fsyntax-only", "ports.h"], s.folder)
    s.write("main.cpp", TWO_LIBRARIES)
    libraries = ["-L.", "-lgain", "-ltally", "-Wl,-rpath,."]
    execute(["c++", "-std=c++17", *strict, "main.cpp", *libraries], s.folder)
    done = execute(["./a.out"], s.folder)
    expect(done.stdout + done.stderr, "")


def files(s: Session) -> None:
    s.write("in c/step.h", "int twice(int);")
    s.write("twice.c", "int calls; int twice(int x) { ++calls; return 2 * x; }")
    s.write("app.cos", '#include "step.h"\n' + SQUARES.replace("n * n", "twice(n)"))
    s.write("app.h", "mine")
    flags = ("app.cos", "--library", "-I", "in c")
    expect_in(s.error(2, *flags), "overwrite", "app.h")
    expect(s.read("app.h"), "mine")
    expect_in(s.error(1, *flags, "-o", "evens"), "'twice'", "--link")
    s.output(*flags, "--link=twice.c", "-o", "in c/libevens.so.1", "--depfile=d", "--emit-dir=kept")
    expect(costream.load(s.folder / "in c/libevens.so.1").advance(3).tolist(), [0, 2, 4])
    expect_in(s.read("in c/evens.h"), "evens_program")
    expect_in(s.read("d"), "libevens.so.1:", r"in\ c/step.h", "twice.c")
    execute(["cmake", "-S", "kept", "-B", "kept/build"], s.folder)
    execute(["cmake", "--build", "kept/build"], s.folder)
    expect(costream.load(s.folder / "kept/build/libevens.so.1").advance(2).tolist(), [0, 2])

    s.write("twice.c", "int twice(int x) { return 5 * x; }")
    s.output(*flags, "--link=twice.c", "-o", "in c/libevens.so.1")
    expect(costream.load(s.folder / "in c/libevens.so.1").advance(2).tolist(), [0, 5])

    s.write("twice.c", '#include "factor.h"\nint twice(int x) { return FACTOR * x; }')
    for factor in (3, 4):
        s.write("factor.h", f"#define FACTOR {factor}")
        linked = costream.compile(
            s.folder / "app.cos", include=s.folder / "in c", link=s.folder / "twice.c"
        )
        expect(linked.advance(2).tolist(), [0, factor])


TESTS: dict[str, Callable[[Session], None]] = {
    f"chunks of {name}": partial(chunks, name, tokens)
    for name, tokens in {"fmradio": 2_200_000, "agc": 2_200_000, "downconvert": 300_000}.items()
} | {
    test.__name__: test
    for test in (
        docs,
        running_totals,
        externs,
        state_and_reset,
        threads,
        several_ports,
        no_input,
        failures,
        from_cpp,
        files,
    )
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("costreamc", type=Path)
    parser.add_argument("names", nargs="*", default=list(TESTS), help="the tests to run")
    options = parser.parse_args()
    costreamc = options.costreamc.resolve()
    os.environ["COSTREAMC"] = str(costreamc)

    def run(name: str, folder: Path) -> None:
        TESTS[name](Session(costreamc, folder))

    return run_tests((name, partial(run, name)) for name in options.names)


if __name__ == "__main__":
    sys.exit(main())
