"""Runs programs on several devices at once, against the interpreter."""

import argparse
import json
import os
import sys
from functools import partial
from pathlib import Path

import numpy as np

import costream
from command_line import expect, expect_in
from toolchain import Failure, Toolchain, execute, run_tests

TWO = "--device=0,1"

#: Windows, a decimator, a running sum (a scan) and a loop that can fault, with uneven branches.
CHAIN = """
composite Smooth(input stream<int x> In, output stream<int x> Out) {
  param int taps, int step;
  Out = Smooth(In) {
    work { for (int i = 0; i < taps; i++) Out[0].x += In[i].x * (i + step); }
    window { In sliding(taps, step); }
  };
}
composite Main(input stream<int x> In, output stream<int x> Out) {
  stream<int x> A, B, C, D;
  A = splitjoin(In) {
    split duplicate();
    add Smooth(9, 1);
    add Smooth(30, 1);
    join roundrobin();
  };
  B = Divide(A) { work { B[0].x = A[0].x + 1000 / (A[0].x - STOP); } };
  C = Smooth(B)(21, 3);
#if SCAN
  D = Total(C) { int sum; work { D[0].x = sum += C[0].x; } };
#else
  D = Gaps(C) { int last; work { D[0].x = C[0].x - last; last = C[0].x; } };
#endif
  Out = Smooth(D)(17, 1);
}
"""

FLOATS = """
composite Main(input stream<float x> In, output stream<float x> Out) {
  stream<float x> S;
  S = Blur(In) {
    work { for (int i = 0; i < 24; i++) S[0].x += In[i].x / (i + 1.5f); }
    window { In sliding(24, 1); }
  };
  Out = Bend(S) { work { Out[0].x = S[0].x * S[1].x + S[2].x; } window { S sliding(3, 2); } };
}
"""

GAIN = """
extern int gain = 1;
composite Main(input stream<int x> In, output stream<int x> Out) {
  stream<int x> S;
  S = Scale(In) { work { S[0].x = gain * In[0].x; } };
  Out = Gaps(S) { work { Out[0].x = S[0].x + S[9].x; } window { S sliding(10, 1); } };
}
"""


class Program:
    def __init__(self, tools: Toolchain, folder: Path, text: str, *flags: str) -> None:
        self.tools, self.folder, self.flags = tools, folder, flags
        (folder / "app.cos").write_text(text, encoding="utf-8")
        execute([tools.costreamc, "app.cos", *flags], folder)
        random = np.random.default_rng(1)
        if "float" in text:
            random.uniform(-1, 1, 20011).astype("<f4").tofile(folder / "in.bin")
        else:
            random.integers(0, 100, 20011).astype("<i4").tofile(folder / "in.bin")

    def run(self, *flags: str, status: int = 0, interprets: bool = False) -> tuple[bytes, str]:
        """Gives what it wrote, even if it fails, and what it said."""
        interpreter = self.tools.interpreter(Path("app.cos"), self.flags).command
        command = [*(interpreter if interprets else ["./app"]), "--in=in.bin", "--out=out.bin"]
        said = execute([*command, *flags], self.folder, status).stderr
        return (self.folder / ("out.bin.partial" if status else "out.bin")).read_bytes(), said

    def agrees(self, *runs: tuple[str, ...]) -> None:
        """Each run is a part of the line that names the devices, then its flags."""
        expected, _ = self.run(interprets=True)
        for announced, *flags in runs:
            made, said = self.run(*flags)
            expect_in(said, announced)
            if made != expected:
                raise Failure(f"{flags} differs from the interpreter")


def shared_batches(tools: Toolchain, folder: Path) -> None:
    program = Program(tools, folder, CHAIN, "-DSTOP=-1", "-DSCAN=0")
    program.agrees(
        ("(50% of each batch) and", TWO),
        ("(75% of each batch) and", TWO, "--divide=3,1", "--expansion=37"),
        ("(33% of each batch)", "--device=cpu,cpu,0", "--expansion=500"),
        ("kernels)", TWO, "--divide=graph", "--expansion=300"),
    )
    program.run(TWO, "--trace=trace.json")
    expect_in((folder / "trace.json").read_text(), "device: kernels", "device 2: kernels")
    for mode in ("resident", "host"):
        figures = json.loads(execute(["./app", TWO, f"--bench={mode}"], folder).stdout)
        expect((figures["device"].count(" + "), figures["input_tokens_per_second"] > 0), (1, True))


def scan_stays_on_one_device(tools: Toolchain, folder: Path) -> None:
    Program(tools, folder, CHAIN, "-DSTOP=-1", "-DSCAN=1").agrees(
        ("running on", TWO),
        ("of each batch, and 1 kernel)", TWO, "--divide=1,1", "--expansion=401"),
        ("kernels)", TWO, "--divide=graph", "--expansion=401"),
    )


def first_fault(tools: Toolchain, folder: Path) -> None:
    program = Program(tools, folder, CHAIN, "-DSTOP=3100", "-DSCAN=0", "--target=auto")
    expected, message = program.run(status=1, interprets=True)
    for flags in (
        [TWO, "--expansion=64"],
        [TWO, "--divide=graph", "--expansion=999"],
        ["--device=0,host", "--divide=1,5"],
        ["--device=host,0", "--divide=1,5", "--expansion=64"],
    ):
        made, said = program.run(*flags, status=1)
        expect_in(said, message.splitlines()[1])
        expect((len(expected) > 0, made), (True, expected))


def parts(tools: Toolchain, folder: Path) -> None:
    program = Program(tools, folder, FLOATS, "--fp=strict", "--parts=2")
    program.agrees(
        ("(1 kernel) and", TWO, "--divide=graph", "--expansion=777"),
        ("of each batch", TWO, "--expansion=777"),
    )
    said = execute([tools.costreamc, "explain", "app.cos", "--parts=2"], folder).stdout
    expect_in(said, "8 bytes cut", "1 operator; kernel 0; stage 2", "kernel 1; stage 4")
    for name in ("app.json", "app.dot"):
        execute([tools.costreamc, "graph", "app.cos", "--parts=2", "-o", name], folder)
    [placement] = json.loads((folder / "app.json").read_text())["placements"]
    expect((placement["bytes_cut"], sorted(placement["part_of_region"])), (8, [-1, -1, 0, 1]))
    expect_in((folder / "app.dot").read_text(), "2 parts; balance", "part 1, stage", "penwidth")


def device_and_host(tools: Toolchain, folder: Path) -> None:
    both = "--device=0,host"
    for scan in (0, 1):
        Program(tools, folder, CHAIN, "-DSTOP=-1", f"-DSCAN={scan}", "--target=auto").agrees(
            ("running on", both),
            ("the host, with", both, "--divide=1,2", "--expansion=401"),
            ("the host, with", "--device=host,0,1", "--divide=5,2,1", "--threads=1"),
            ("running on", both, "--divide=graph", "--expansion=99"),
        )


def library_keeps_old_results(tools: Toolchain, folder: Path) -> None:
    """A window must see what an earlier push computed with the value of that time."""
    Program(tools, folder, GAIN, "--library", "--target=auto")
    chunks = [np.arange(size, dtype="<i4") for size in (30, 900_000, 5, 700_000)]
    scaled = np.concatenate([gain * chunk for gain, chunk in enumerate(chunks, 2)])
    for devices in ("0,1", "0,host"):
        with costream.load(folder / "libapp.so", device=devices) as library:
            made = []
            for gain, chunk in enumerate(chunks, 2):
                library.set(gain=gain)
                made.append(library.push(chunk))
        expect(np.flatnonzero(np.concatenate(made) != scaled[:-9] + scaled[9:]).size, 0)


def same_bytes_and_bad_flags(tools: Toolchain, folder: Path) -> None:
    program = Program(tools, folder, FLOATS)
    expect(program.run(TWO, "--expansion=999"), program.run(TWO, "--expansion=999"))
    for status, message, *flags in (
        (1, "--device=7 matches no device", "--device=0,7"),
        (2, "not ''", "--device=0,"),
        (2, "--target=auto", "--device=0,host"),
        (2, "named twice", "--device=host,host"),
        (2, "has 3 shares, but --device names 2", TWO, "--divide=1,2,3"),
        (2, "a positive share", TWO, "--divide=1,0"),
        (2, "compile with --parts=N", TWO, "--divide=graph"),
    ):
        done = execute(["./app", "--in=in.bin", "--out=out.bin", *flags], folder, status)
        expect_in(done.stderr, message)
    done = execute([tools.costreamc, "app.cos", "--parts=0"], folder, 2)
    expect_in(done.stderr, "from 1 to 64")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    Toolchain.add_options(parser)
    tools = Toolchain.from_options(parser.parse_args())
    os.environ["POCL_DEVICES"] = "pthread pthread"
    tests = (
        shared_batches,
        scan_stays_on_one_device,
        first_fault,
        parts,
        device_and_host,
        library_keeps_old_results,
        same_bytes_and_bad_flags,
    )
    return run_tests((test.__name__, partial(test, tools)) for test in tests)


if __name__ == "__main__":
    sys.exit(main())
