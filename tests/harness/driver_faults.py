"""Tests programs on a driver that fails or is small, which tests/layer makes of the real one."""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from command_line import expect, expect_in
from toolchain import Failure, Toolchain, execute, run_tests

#: A tiled kernel with a window, a looped one that may fault, and a scan.
PROGRAM = """
composite Main(input stream<int x> In, output stream<int x> Out) {
  stream<int x> A, B;
  A = Gaps(In) { work { A[0].x = In[1].x - In[0].x; } window { In sliding(2, 1); } };
  B = Share(A) { work { B[0].x = (T)1000 / A[0].x; } };
  Out = Total(B) { int sum; work { sum += B[0].x; Out[0].x = sum; } };
}
"""
GPU = {"CL_DEVICE_TYPE": 4}
MIB = 1 << 20


@dataclass(frozen=True)
class Rig:
    toolchain: Toolchain
    home: Path
    program: Path
    every_call: bool

    def run(
        self, folder: Path, tokens: int, *flags: str, **driver: object
    ) -> subprocess.CompletedProcess[str]:
        """The run either gives the right output, or fails with a message and keeps the old one."""
        gaps = np.arange(tokens, dtype=np.int32) % 7 + 1
        np.cumsum(gaps, dtype=np.int32).tofile(folder / "in.bin")
        right = np.cumsum(1000 // gaps[1:], dtype=np.int32).tobytes()
        output, partial = folder / "out.bin", folder / "out.bin.partial"
        output.write_bytes(b"old")
        partial.unlink(missing_ok=True)

        layer = self.toolchain.costreamc.parent / "tests/layer/libfaulty_driver.so"
        variables = [
            f"{name}={value}" for name, value in {"OPENCL_LAYERS": layer, **driver}.items()
        ]
        files = ["--device=0", "--in=in.bin", "--out=out.bin"]
        done = execute(["env", *variables, self.program, *files, *flags], folder, None)
        if done.returncode == 0:
            is_right = output.read_bytes() == right
        else:
            so_far = partial.read_bytes() if partial.exists() else b""
            is_right = done.returncode == 1 and done.stderr.count("error: ") == 1
            is_right &= output.read_bytes() == b"old" and right.startswith(so_far)
        if not is_right:
            raise Failure(f"with {driver}, the status is {done.returncode}:\n{done.stderr}")
        return done

    def batches(self, folder: Path, *flags: str, **driver: object) -> int:
        """Of a long run that must succeed."""
        done = self.run(folder, 4_000_000, "--trace=trace.json", *flags, **driver)
        if done.returncode != 0:
            raise Failure(f"with {driver}:\n{done.stderr}")
        trace = json.loads((folder / "trace.json").read_text())
        events = trace["traceEvents"] if isinstance(trace, dict) else trace
        return sum(event["name"] == "write" for event in events)


def the_layer_sees_every_call(rig: Rig, folder: Path) -> None:
    imports = re.findall(r"\bcl[A-Z]\w+", execute(["nm", "-Du", rig.program], folder).stdout)
    source = (Path(__file__).parents[1] / "layer/FaultyDriver.cpp").read_text()
    expect("clFinish" in imports, True)
    missed = [n for n in imports if f"WRAP({n})" not in source and not re.match("clRe[lt]", n)]
    expect(missed, [])


def each_call_fails(rig: Rig, folder: Path) -> None:
    # Enough batches for a GPU to pin its buffers.
    run = partial(rig.run, folder, 14_000, "--expansion=1000", "--trace=trace.json", **GPU)
    expect(run(FAULTY_LOG="calls").returncode, 0)
    calls = Counter((folder / "calls").read_text().split())
    expect("clEnqueueMapBuffer" in calls, True)
    statuses = Counter[int]()
    for name, count in calls.items():
        for turn in range(1, count + 1) if rig.every_call else {1, (count + 2) // 2}:
            statuses[run(FAULTY_CALL=name, FAULTY_TURN=turn).returncode] += 1
    print(f"       {statuses[1]} failures were reported, and {statuses[0]} did no harm")
    expect(statuses[1] > statuses[0], True)


def short_device_memory(rig: Rig, folder: Path) -> None:
    usual = rig.batches(folder, **GPU)
    for limit in ("FAULTY_FREE", "CL_DEVICE_GLOBAL_MEM_SIZE", "CL_DEVICE_MAX_MEM_ALLOC_SIZE"):
        small = {limit: 2 * MIB} | ({} if "ALLOC" in limit else {"FAULTY_FREE": 2 * MIB})
        expect(rig.batches(folder, **GPU, **small) > 4 * usual, True)
    expect(rig.batches(folder, "--expansion=4000000", **GPU, FAULTY_FREE=2 * MIB) > 4, True)
    expect_in(rig.run(folder, 1000, FAULTY_FREE=100).stderr, "error: ", "short of memory")


def short_pinned_memory(rig: Rig, folder: Path) -> None:
    batches = partial(rig.batches, folder, "--expansion=250000", **GPU)
    usual = batches()
    for free in (0, 2 * MIB):
        expect(batches(FAULTY_PINNED=free) > 4 * usual, True)


def small_devices(rig: Rig, folder: Path) -> None:
    for limit, size, cause in (
        ("CL_DEVICE_LOCAL_MEM_SIZE", 16, "local memory"),
        ("CL_DEVICE_MAX_WORK_GROUP_SIZE", 16, "work-items"),
    ):
        expect_in(rig.run(folder, 1000, **{limit: size}).stderr, "error: ", cause, "--device")
    portable = {"CL_DEVICE_LOCAL_MEM_SIZE": 32 << 10, "CL_DEVICE_MAX_WORK_GROUP_SIZE": 256}
    expect(rig.run(folder, 1000, CL_DEVICE_DOUBLE_FP_CONFIG=0, **portable).returncode, 0)

    doubles = build(rig.toolchain, rig.home, "double", rig.every_call)
    expect_in(doubles.run(folder, 1000, CL_DEVICE_DOUBLE_FP_CONFIG=0).stderr, "error: ", "fp64")


def build(toolchain: Toolchain, home: Path, number: str, every_call: bool) -> Rig:
    (home / "app.cos").write_text(PROGRAM)
    execute([toolchain.costreamc, "app.cos", f"-DT={number}", "-o", number], home)
    return Rig(toolchain, home, home / number, every_call)


TESTS = (
    the_layer_sees_every_call,
    each_call_fails,
    short_device_memory,
    short_pinned_memory,
    small_devices,
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    Toolchain.add_options(parser)
    parser.add_argument("--every-call", action="store_true", help="not only two of each function")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="costream-test-") as home:
        rig = build(Toolchain.from_options(options), Path(home), "int", options.every_call)
        return run_tests((test.__name__, partial(test, rig)) for test in TESTS)


if __name__ == "__main__":
    sys.exit(main())
