"""Tests programs in pipelines and on terminals: live input, closed pipes, Ctrl-C and progress."""

import argparse
import os
import pty
import select
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.io import wavfile

from command_line import expect, expect_in
from toolchain import HANG_SECONDS, Failure, Runner, Toolchain, execute, run_tests

DOUBLER = """
composite Main(input stream<int x> In, output stream<int x> Out) {
  Out = Twice(In) { work { Out[0].x = 2 * In[0].x; } };
}
"""
COUNTER = """
composite Main(output stream<int x> Out) {
  Out = Count() { int n; work { Out[0].x = n++; println(n); } };
}
"""
TEXT = ("--in-format=txt", "--out-format=txt")


@contextmanager
def running(
    runner: Runner, folder: Path, *flags: str, stderr: int = subprocess.PIPE
) -> Iterator[Any]:
    with subprocess.Popen(
        [*runner.command, *flags],
        cwd=folder,
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=stderr,
        # A test run in the background would pass on that Ctrl-C is ignored.
        preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def await_bytes(descriptor: int, wanted: bytes) -> bytes:
    seen = b""
    while wanted not in seen:
        ready, _, _ = select.select([descriptor], [], [], HANG_SECONDS)
        if not ready or not (more := os.read(descriptor, 1 << 16)):
            raise Failure(f"{wanted!r} never came after {seen!r}")
        seen += more
    return seen


def await_size(path: Path, size: int) -> None:
    deadline = time.monotonic() + HANG_SECONDS
    while not path.exists() or path.stat().st_size < size:
        if time.monotonic() > deadline:
            raise Failure(f"{path.name} never reached {size} bytes")
        time.sleep(0.01)


def output_follows_input(program: Runner, folder: Path) -> None:
    for flags, sent, answer in (((), b"\1\0\0\0", b"\2\0\0\0"), (TEXT, b"21\n", b"42\n")):
        with running(program, folder, "--latency=10", *flags) as process:
            for _ in range(3):
                process.stdin.write(sent)
                expect(await_bytes(process.stdout.fileno(), answer), answer)


def closed_pipe_ends_the_run_quietly(program: Runner, folder: Path) -> None:
    with running(program, folder, "--quiet", "--in", "/dev/zero") as process:
        process.stdout.read(4)
        process.stdout.close()
        expect((process.wait(HANG_SECONDS), process.stderr.read()), (0, b""))


def ctrl_c_drains_a_pipe(program: Runner, folder: Path) -> None:
    """What had arrived is output, except for a number that may be cut short."""
    flags = ("--quiet", "--in-format=txt", "--out", "a.wav", "--out-rate=8000")
    with running(program, folder, *flags) as process:
        process.stdin.write(b"1\n")
        await_size(folder / "a.wav.partial", 84)
        process.stdin.write(b"2\n3\n45")
        process.send_signal(signal.SIGINT)
        expect((process.wait(HANG_SECONDS), process.stderr.read()), (0, b""))
    expect(list(wavfile.read(folder / "a.wav")[1]), [2, 4, 6])


def ctrl_c_in_a_file_is_reported(program: Runner, folder: Path) -> None:
    with (folder / "a.bin").open("wb") as file:
        file.truncate(1 << 40)
    with running(program, folder, "--in", "a.bin") as process:
        process.stdout.read(4)
        process.send_signal(signal.SIGINT)
        _, message = process.communicate(timeout=HANG_SECONDS)
        expect(process.returncode, 130)
        expect_in(message.decode(), "interrupted")


def redirection_cannot_destroy_the_input(program: Runner, folder: Path) -> None:
    (folder / "a.bin").write_text("1234")
    for ending in ("--out a.bin < a.bin", "--in a.bin >> a.bin"):
        script = ["sh", "-c", f'"$@" {ending}', "sh", *program.command]
        expect_in(execute(script, folder, 2).stderr, "is also an input")
    expect((folder / "a.bin").read_text(), "1234")


def terminal_shows_progress(program: Runner, folder: Path) -> None:
    screen, terminal = pty.openpty()
    with running(program, folder, stderr=terminal) as process:
        process.stdin.write(bytes(6000))
        await_bytes(screen, b"1.5 k tokens read, ")


def ctrl_c_ends_an_endless_source(program: Runner, folder: Path) -> None:
    with running(program, folder, "-i", "inf", "--out", "a.npy") as process:
        first = process.stdout.read(2)
        process.send_signal(signal.SIGINT)
        prints = first + process.communicate(timeout=HANG_SECONDS)[0]
        expect(process.returncode, 0)
    expect(np.array_equal(np.load(folder / "a.npy"), np.arange(prints.count(b"\n"))), True)


def closed_pipe_does_not_finish_other_files(program: Runner, folder: Path) -> None:
    (folder / "a.bin").write_text("old")
    with running(program, folder, "-i", "inf", "--out", "a.bin") as process:
        process.stdout.close()
        expect(process.wait(HANG_SECONDS), 1)
        expect_in(process.stderr.read().decode(), "a.bin.partial")
    expect((folder / "a.bin").read_text(), "old")


FILTER_TESTS = (
    output_follows_input,
    closed_pipe_ends_the_run_quietly,
    ctrl_c_drains_a_pipe,
    ctrl_c_in_a_file_is_reported,
    redirection_cannot_destroy_the_input,
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    Toolchain.add_options(parser)
    toolchain = Toolchain.from_options(parser.parse_args())
    with tempfile.TemporaryDirectory(prefix="costream-test-") as name:
        scratch = Path(name)
        (scratch / "doubler.cos").write_text(DOUBLER)
        (scratch / "counter.cos").write_text(COUNTER)
        doubler = toolchain.compile(scratch / "doubler.cos", (), scratch).native
        counter = toolchain.compile(scratch / "counter.cos", (), scratch).native
        interpreted = toolchain.interpreter(scratch / "doubler.cos")
        runs = [(test, runner) for runner in (doubler, interpreted) for test in FILTER_TESTS]
        runs += [
            (terminal_shows_progress, doubler),
            (ctrl_c_ends_an_endless_source, counter),
            (closed_pipe_does_not_finish_other_files, counter),
        ]
        return run_tests(
            (f"{test.__name__} ({runner.name})", partial(test, runner)) for test, runner in runs
        )


if __name__ == "__main__":
    sys.exit(main())
