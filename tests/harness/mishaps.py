"""Tests what the machine can do to a run: fill its disk, cut its input, kill it, harm its cache."""

import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from command_line import Session, expect, expect_in, run_sessions
from live_streams import COUNTER, DOUBLER, await_size, running
from toolchain import Runner, execute

TOKENS = np.arange(300_000, dtype=np.int32)


def doublers(s: Session) -> Iterator[Runner]:
    """The compiled program and the interpreter, each with `in.bin` and an old `out.bin`."""
    s.write("app.cos", DOUBLER)
    # With the cache that all these tests share, it is compiled once.
    run = [str(s.costreamc), "run", "app.cos"]
    for name, flags in (
        ("compiled", ["--", "--device=cpu"]),
        ("interpreter", ["--interpret", "--"]),
    ):
        TOKENS.tofile(s.folder / "in.bin")
        s.write("out.bin", "old")
        (s.folder / "out.bin.partial").unlink(missing_ok=True)
        yield Runner(name, [*run, *flags])


def expect_partial(s: Session, least: int) -> None:
    """The old output is untouched, and the partial one is a start of the right one."""
    expect(s.read("out.bin"), "old")
    partial = (s.folder / "out.bin.partial").read_bytes()
    expect(len(partial) >= 4 * least, True)
    expect(partial == (2 * TOKENS).tobytes()[: len(partial)], True)


def full_disk(s: Session) -> None:
    """A limit on the size of files stands in for the disk: a write is cut short, and then fails."""
    for program in doublers(s):
        program.run(["--in=in.bin", "--out=/dev/null"], s.folder)
        limited = ["prlimit", "--fsize=1000000", *program.command, "--in=in.bin"]
        message = execute([*limited, "--out=out.bin"], s.folder, 1).stderr
        expect_in(message, "cannot write 'out.bin'", "out.bin.partial")
        expect_partial(s, 250_000)
        for name in ("out.npy", "out.txt", "out.wav", "out.sigmf-data"):
            expect_in(execute([*limited, "--out-rate=8k", "--out", name], s.folder, 1).stderr, name)
            expect((s.folder / name).exists(), False)
        expect_in(program.run(["--in=in.bin", "--out=/dev/full"], s.folder, 1).stderr, "No space")


def full_disk_for_prints(s: Session) -> None:
    for words in ("run", "run --interpret", "explain", "--cached"):
        command = s.command((*words.split(), "app.cos"), {})
        done = execute(["sh", "-c", '"$@" >/dev/full', "sh", *command], s.folder, 1)
        expect_in(done.stderr, "No space")


def full_disk_for_compiler(s: Session) -> None:
    for words, output, size in ((["-o"], "app", 1000), (["graph", "-o"], "app.json", 100)):
        s.write(output, "old")
        before = sorted(s.folder.iterdir())
        command = s.command((*words, output, "app.cos"), {"TMPDIR": str(s.folder)})
        expect_in(
            execute(["prlimit", f"--fsize={size}", *command], s.folder, 1).stderr, "too large"
        )
        expect(s.read(output), "old")
        expect(sorted(s.folder.iterdir()), before)


def truncated_input(s: Session) -> None:
    for program in doublers(s):
        np.save(s.folder / "in.npy", TOKENS)
        for name, message in (("in.bin", "ends inside a token"), ("in.npy", "shorter")):
            os.truncate(s.folder / name, (s.folder / name).stat().st_size - 401)
            expect_in(program.run(["--in", name, "--out=out.bin"], s.folder, 1).stderr, message)
            expect_partial(s, len(TOKENS) - 101)


def input_that_shrinks(s: Session) -> None:
    for program in doublers(s):
        np.resize(TOKENS, 20_000_000).tofile(s.folder / "in.bin")
        with running(program, s.folder, "--in=in.bin", "--expansion=1000") as process:
            process.stdout.read(4)  # It now waits for us to take the rest.
            os.truncate(s.folder / "in.bin", 0)
            expect_in(process.communicate()[1].decode(), "became shorter")
            expect(process.returncode, 1)


def killed_run(s: Session) -> None:
    for program in doublers(s):
        with running(program, s.folder, "--out=out.bin") as process:
            process.stdin.write(TOKENS[:1000].tobytes())
            await_size(s.folder / "out.bin.partial", 4000)
            process.kill()
            expect(process.wait(), -signal.SIGKILL)
        expect_partial(s, 1000)
        program.run(["--in=in.bin", "--out=out.bin"], s.folder)
        expect((s.folder / "out.bin").read_bytes() == (2 * TOKENS).tobytes(), True)
        expect((s.folder / "out.bin.partial").exists(), False)


def killed_compiler(s: Session) -> None:
    s.write("app", "old")
    (s.folder / "tmp").mkdir()
    for name in ("TERM", "KILL"):
        s.write("killer", f"#!/bin/sh\necho half >program; kill -{name} $PPID")
        (s.folder / "killer").chmod(0o700)
        variables = {"CXX": str(s.folder / "killer"), "TMPDIR": str(s.folder / "tmp")}
        execute(s.command(("app.cos",), variables), s.folder, -signal.Signals[f"SIG{name}"])
        expect(s.read("app"), "old")
        expect(len(list((s.folder / "tmp").iterdir())), int(name == "KILL"))


def closed_streams(s: Session) -> None:
    s.write("app.cos", COUNTER)
    s.output("app.cos")
    for program in (["./app"], s.command(("run", "app.cos", "--interpret", "--"), {})):
        command = [*program, "-i2", "--out=out.txt"]
        execute(["sh", "-c", '"$@" <&- 2>&-', "sh", *command], s.folder)
        expect(s.read("out.txt"), "0\n1\n")
        expect_in(execute(["sh", "-c", '"$@" >&-', "sh", *command], s.folder, 1).stderr, "prints")
        expect(s.read("out.txt"), "0\n1\n")


def cached_program(s: Session) -> Path:
    (path,) = s.folder.glob("cache/costreamc/llvmcache-*")
    return path


def corrupt_cache(s: Session) -> None:
    s.output("run", "app.cos")
    path = cached_program(s)
    whole = path.read_bytes()
    middle = len(whole) // 2
    for damaged in (b"", whole[:middle], whole[:middle] + b"damage" + whole[middle + 6 :]):
        path.write_bytes(damaged)
        expect(s.output("run", "app.cos"), "1\n")
        expect(path.read_bytes() == damaged, False)
    path.chmod(0o600)
    expect(s.output("run", "app.cos"), "1\n")


@contextmanager
def read_only(folder: Path) -> Iterator[list[str]]:
    """Gives the start of a command that then cannot write there, even for root."""
    folder.chmod(0o500)
    try:
        yield ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    finally:
        folder.chmod(0o700)


def read_only_cache(s: Session) -> None:
    s.output("run", "app.cos")
    with read_only(s.folder / "cache/costreamc") as prefix:
        done = execute([*prefix, *s.command(("run", "app.cos"), {})], s.folder)
        expect((done.stdout, "warning" in done.stderr), ("1\n", False))
        done = execute([*prefix, *s.command(("run", "app.cos", "-DSTEP=2"), {})], s.folder)
        expect((done.stdout, "warning" in done.stderr), ("2\n", True))
    shutil.rmtree(s.folder / "cache")
    s.write("cache", "not a folder")
    expect_in(s.error(1, "app.cos", "--cached"), "XDG_CACHE_HOME")


def shared_cache(s: Session) -> None:
    command = s.command(("run", "app.cos", "--", "--quiet"), {})
    runs = [subprocess.Popen(command, cwd=s.folder, stdout=subprocess.PIPE) for _ in range(3)]
    expect([(run.communicate()[0], run.returncode) for run in runs], 3 * [(b"1\n", 0)])
    expect(execute([cached_program(s)], s.folder).stdout, "1\n")


TESTS = (
    full_disk,
    full_disk_for_prints,
    full_disk_for_compiler,
    truncated_input,
    input_that_shrinks,
    killed_run,
    killed_compiler,
    closed_streams,
    corrupt_cache,
    read_only_cache,
    shared_cache,
)

if __name__ == "__main__":
    sys.exit(run_sessions(__doc__, TESTS))
