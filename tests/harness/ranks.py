"""Tests programs under mpirun, on this machine: the answers of one rank, and how a job ends."""

import argparse
import json
import os
import signal
import sys
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from command_line import expect, expect_in
from launcher import LOOPBACK, SHARED_MEMORY, mpirun
from live_streams import await_bytes, await_size, running
from toolchain import HANG_SECONDS, ROOT, Failure, Runner, Toolchain, Words, execute, run_tests

# A window, a counter, a delay and a decimator need a halo. The division cannot fuse.
FILTER = """
extern int pole = 2000000000;
composite Main(input stream<short x> In, output stream<float x> Out) {
  stream<int x> Sums, Mixed, Shares;
  Sums = Sum(In) {
    work { for (int k = 0; k < 37; k++) Sums[0].x += (k + 1) * In[k].x; }
    window { In sliding(37, 3); Sums tumbling(1); }
  };
  Mixed = Mix(Sums) {
    int n, last;
    work { Mixed[0].x = Sums[0].x % 50 + last + 1000 * n++; last = Sums[0].x % 50; }
  };
  Shares = Divide(Mixed) {
    init { println("ready"); println(1 / (pole + 1)); }
    work { Shares[0].x = Mixed[0].x + 9 / ((Mixed[0].x + 500) / 1000 % 5000 - pole); }
  };
  Out = Gaps(Shares) {
    work { Out[0].x = (Shares[4].x - Shares[0].x) / 4100.0f; Out[1].x = Shares[2].x * 1e-8f; }
    window { Shares sliding(5, 2); Out tumbling(2); }
  };
}
"""
# Serial operators that print, draw random numbers, share a global and can fault, around a kernel.
SERIAL = """
extern int last = -1;
int total, scale;
composite Stir(input stream<int x> In, output stream<int x> Out) {
  param int id;
  Out = Stir(In) {
    unsigned s; int n;
    init { println(id); s = scale; }
    work {
      for (int k = 0; k < 20; k++) s = s * s + In[1].x + k;
      Out[0].x = (s + (int)(99 * random())) % 1000 + 1 / (id == 3 ? n - last : 1);
      if (n++ % 97 == id) println(Out[0].x);
    }
    window { In sliding(2, 1); }
  };
}
composite Main(input stream<short x> In, output stream<int x> Out) {
  stream<int x> A, B, C, D, E, F, G;
  A = Add(In) { init { scale = 999 * random(); } work { total += In[0].x; A[0].x = In[0].x; } };
  B = Read(A) { work { B[0].x = A[0].x + total % 7; } };
  C = Stir(B)(1);
  D = Sum(C) {
    work { for (int k = 0; k < 200; k++) D[0].x += (k ^ 5) * C[k].x; }
    window { C sliding(200, 1); }
  };
  E = Stir(D)(2);
  F = Stir(E)(3);
  Out = Stir(F)(4);
}
"""
LINKED = """
int gain();
composite Main(input stream<short x> In, output stream<int x> Out) {
  Out = Scale(In) {
    int g;
    init { g = gain(); }
    work { for (int k = 0; k < 99; k++) Out[0].x += g * In[k].x; }
    window { In sliding(99, 1); }
  };
}
"""
# It takes little more than a copy, or a thousand times that.
ROUNDS = """
composite Main(input stream<short x> In, output stream<short x> Out) {
  Out = Square(In) {
    work { unsigned s = In[0].x; for (int k = 0; k < %d; k++) s = s * s + 3; Out[0].x = s; }
  };
}
"""
GAIN = """#include <stdio.h>
int gain(void) { FILE *f = fopen("calls", "a"); fputc('.', f); fclose(f); return 3; }
"""
# An MPI program whose rank 0 runs its arguments as a command.
PARENT = """
import ctypes, os, subprocess, sys
mpi = ctypes.CDLL("libmpi.so.40", ctypes.RTLD_GLOBAL)
mpi.MPI_Init(None, None)
if os.environ["OMPI_COMM_WORLD_RANK"] == "0":
    subprocess.run(sys.argv[1:], check=True)
mpi.MPI_Finalize()
"""
#: A script that stays the parent of its command.
WRAPPER = ("sh", "-c", '"$@"; exit $?', "sh")


@dataclass(frozen=True)
class Programs:
    tools: Toolchain
    sources: Path
    filter: Runner
    serial: Runner


def write_input(path: Path, tokens: int = 50_001) -> None:
    np.random.default_rng(1).integers(-999, 999, tokens).astype("i2").tofile(path)


def outcome(command: Words, folder: Path, status: int) -> tuple[str, dict[str, bytes], list[str]]:
    """What a run prints, the files named out.* that it leaves, and its errors and warnings."""
    done = execute(command, folder, status)
    files = {path.name: path.read_bytes() for path in folder.glob("out.*")}
    for name in files:
        (folder / name).unlink()
    (folder / "said").write_text(done.stderr)
    messages = [line for line in done.stderr.splitlines() if "error:" in line or "warning:" in line]
    return done.stdout, files, messages


def compare(launch: Words, command: Words, folder: Path, how: str, status: int = 0) -> None:
    """Expects the outcome of a run without mpirun, and `how` in the line that names the devices."""
    want = outcome(command, folder, status)
    if not any(want[1].values()):
        raise Failure(f"{command} writes nothing")
    got = outcome([*launch, *command], folder, status)
    said = (folder / "said").read_text()
    expect(said.count("running on"), 1)
    expect_in(said, how)
    expect((got[0], got[2]), (want[0], want[2]))
    sizes = [{name: len(data) for name, data in files.items()} for files in (got[1], want[1])]
    expect(*sizes)
    if got[1] != want[1]:
        raise Failure(f"{[*launch, *command]} writes other bytes than one rank")


def ranges_give_one_ranks_bytes(p: Programs, folder: Path) -> None:
    command = [*p.filter.command, "--in=in.bin", "--out=out.bin"]
    write_input(folder / "in.bin")
    compare(mpirun(4), command, folder, "4 ranks of 1 machine, in ranges")
    compare(mpirun(2), [*command, "--expansion=5", "-i", "1001"], folder, "in ranges")
    write_input(folder / "in.bin", 63)  # Three iterations, each shorter than the halo.
    compare(mpirun(3), [*command, "--expansion=1"], folder, "in ranges")
    compare(mpirun(4), command, folder, "in batches")


def ranges_keep_headers_and_warnings(p: Programs, folder: Path) -> None:
    write_input(folder / "in.bin")
    np.save(folder / "in.npy", np.fromfile(folder / "in.bin", "i2").astype(">i4"))
    for output in ("out.npy", "out.wav", "out.sigmf-meta", "out.ci8"):
        flags = ["--in=in.npy", f"--out={output}", "--out-rate=8000"]
        flags += ["--interleave=2"] if output == "out.ci8" else []
        compare(mpirun(2), [*p.filter.command, *flags], folder, "in ranges")


def ranges_end_at_the_first_failure(p: Programs, folder: Path) -> None:
    write_input(folder / "in.bin")
    command = [*p.filter.command, "--in=in.bin", "--out=out.npy"]
    # Each fault comes again every 5,000 firings, of 16,655.
    compare(mpirun(4), [*command, "--set", "pole=4500"], folder, "in ranges", status=1)
    compare(mpirun(2), [*command, "--set", "pole=7"], folder, "in ranges", status=1)
    samples = np.fromfile(folder / "in.bin", "i2").astype("i4")
    samples[30_000] = 1 << 20
    np.save(folder / "in.npy", samples)
    compare(mpirun(3), [*p.filter.command, "--in=in.npy", "--out=out.bin"], folder, "ranges", 1)
    with (folder / "in.bin").open("ab") as file:
        file.write(b"?")
    compare(mpirun(2), command, folder, "in ranges", status=1)


def ranks_that_see_other_files_use_the_leaders(p: Programs, folder: Path) -> None:
    write_input(folder / "in.bin")
    (other := folder / "other").mkdir()
    (other / "in.bin").write_bytes(bytes((folder / "in.bin").stat().st_size))
    for given, unseen in (("in.bin", "in.bin"), (folder / "in.bin", "out.bin.partial")):
        (other / "out.bin.partial").write_bytes(b"")
        command = [*p.filter.command, f"--in={given}", "--out=out.bin"]
        launch = [*mpirun(1), *command, ":", "-n", "1", "-wdir", other]
        compare(launch, command, folder, f"in batches (rank 1 does not share '{unseen}')")
        expect((other / "out.bin.partial").read_bytes(), b"")


def batches_and_stages_give_one_ranks_answers(p: Programs, folder: Path) -> None:
    write_input(folder / "in.bin", 20_001)
    for program, fault in ((p.filter, "pole=4500"), (p.serial, "last=9000")):
        command = [*program.command, "--in=in.bin", "--out=out.txt", "--seed=5"]
        for how, network in (("stages", LOOPBACK), ("batches", SHARED_MEMORY)):
            forced = [*command, f"--ranks={how}"]
            compare(mpirun(4, network=network), [*forced, "--expansion=77"], folder, f"in {how}")
            faulty = [*forced, "--expansion=500", "--set", fault]
            compare(mpirun(3), faulty, folder, f"in {how}", status=1)
    command = [*p.serial.command, "--in=in.bin", "--out=out.bin", "-i", "300"]
    compare(mpirun(2), command, folder, "2 ranks")


def tokens_move_only_if_that_pays(p: Programs, folder: Path) -> None:
    write_input(folder / "in.bin")
    command = ["./app", "--in=in.bin", "--out=out.txt", "--threads=1"]
    for rounds, how in ((1, "no work for 1 of them"), (1000, "in batches")):
        (folder / "app.cos").write_text(ROUNDS % rounds)
        execute([p.tools.costreamc, "app.cos", "--target=cpu"], folder)
        compare(mpirun(2), command, folder, how)


def host_functions_run_once(p: Programs, folder: Path) -> None:
    write_input(folder / "in.bin")
    (folder / "linked.cos").write_text(LINKED)
    (folder / "gain.c").write_text(GAIN)
    execute([p.tools.costreamc, "linked.cos", "--link=gain.c", "--target=auto"], folder)
    for device in ("cpu", "host"):
        flags = ["--in=in.bin", "--out=out.bin", "--expansion=5000", f"--device={device}"]
        compare(mpirun(3), ["./linked", *flags], folder, "in batches")
    expect((folder / "calls").read_text(), "....")  # Once for each run, alone or not.


def pipes_stay_live(p: Programs, folder: Path) -> None:
    write_input(folder / "in.bin", 600)
    p.filter.run(["--in=in.bin", "--out=out.bin"], folder)
    with running(Runner("ranks", [*mpirun(2), *p.filter.command, "--out=-"]), folder) as process:
        process.stdin.write((folder / "in.bin").read_bytes())
        want = (folder / "out.bin").read_bytes()
        expect(await_bytes(process.stdout.fileno(), want), want)
        process.stdin.close()
        expect(process.wait(HANG_SECONDS), 0)


def a_dead_rank_ends_the_job(p: Programs, folder: Path) -> None:
    notes_its_id = ("sh", "-c", 'echo $$ > "id$OMPI_COMM_WORLD_RANK" && exec "$@"', "sh")
    (folder / "out.bin").write_text("old")
    with (folder / "large.bin").open("wb") as file:
        file.truncate(1 << 36)
    for program, given, victim in ((p.filter, "large.bin", 1), (p.serial, "/dev/zero", 2)):
        command = [*mpirun(3), *notes_its_id, *program.command, "--out=out.bin", "--expansion=1"]
        (folder / "out.bin.partial").unlink(missing_ok=True)
        with running(Runner("ranks", command), folder, f"--in={given}") as process:
            await_size(folder / "out.bin.partial", 1)
            os.kill(int((folder / f"id{victim}").read_text()), signal.SIGKILL)
            said = process.communicate(timeout=HANG_SECONDS)[1].decode()
            expect(process.returncode, 128 + signal.SIGKILL)
        expect_in(said, f"rank {victim} with PID")
        expect_in(said, "error: the job was stopped")
        expect((folder / "out.bin").read_text(), "old")


def a_failure_is_reported_once(p: Programs, folder: Path) -> None:
    write_input(folder / "in.bin")
    good = [*p.filter.command, "--in=in.bin", "--out=out.bin"]
    then = [*mpirun(1), *good, ":", "-n", "2"]
    for command, status, message in (
        ([*mpirun(3), *good, "--nonsense"], 2, "--nonsense"),
        ([*mpirun(3), *p.filter.command, "--in=none.bin", "--out=out.bin"], 1, "cannot open"),
        ([*mpirun(3), *good[:-1]], 2, "give --out FILE"),
        ([*mpirun(3), *good[:-1], "--out=/dev/full"], 1, "No space left"),
        ([*mpirun(3), *good, "--set", "pole=-1"], 1, "filter.cos:14"),
        ([*mpirun(3), *good, "--set", "pole=-1", "--ranks=batches"], 1, "filter.cos:14"),
        ([*then, *good, "--device=99"], 1, "matches no device"),
        ([*then, *good, "--seed=1"], 2, "only --device and --threads may differ"),
        ([*then, *p.serial.command, *good[2:]], 1, "another executable"),
    ):
        _, files, messages = outcome(command, folder, status)
        expect((len(messages), "out.bin" in files), (1, False))
        expect_in(messages[0], message)


def copies_never_share_an_output(p: Programs, folder: Path) -> None:
    write_input(folder / "in.bin")
    source, flags = p.sources / "filter.cos", ["--in=in.bin", "--out=out.bin"]
    no_mpi = f"--link={ROOT}/runtime/ranks/NoMpi.cpp"
    execute(["env", f"CPATH={ROOT}", p.tools.costreamc, source, no_mpi, "-o", "plain"], folder)
    for command, message in (
        ([*mpirun(2), "./plain"], "has no MPI"),
        ([*mpirun(2), *p.tools.interpreter(source).command], "runs on one rank"),
        (["env", "PMI_SIZE=2", "PMI_RANK=0", *p.filter.command], "use Open MPI's mpirun"),
    ):
        _, files, messages = outcome([*command, *flags], folder, 1)
        expect(files, {})
        expect_in(messages[0], message)
    own_output = ("sh", "-c", 'exec "$@" --out="out.$OMPI_COMM_WORLD_RANK.bin"', "sh")
    _, files, _ = outcome([*mpirun(2), *own_output, "./plain", flags[0], "--ranks=off"], folder, 0)
    expect(files["out.0.bin"], files["out.1.bin"])
    if "mpi" in execute(["ldd", p.filter.command[0]], folder).stdout:
        raise Failure("the program links MPI")


def only_scripts_pass_their_rank_on(p: Programs, folder: Path) -> None:
    write_input(folder / "in.bin")
    command = [*p.filter.command, "--in=in.bin", "--out=out.bin"]
    compare([*mpirun(2), sys.executable, "-c", PARENT, *WRAPPER], command, folder, "running on the")
    compare([*mpirun(2), *WRAPPER], command, folder, "running on 2 ranks")


def a_script_does_not_keep_the_default_binding(p: Programs, folder: Path) -> None:
    write_input(folder / "in.bin")
    execute([p.tools.costreamc, p.sources / "filter.cos", "--target=cpu", "-o", "native"], folder)
    command = ["./native", "--in=in.bin", "--out=out.bin"]
    alone = execute(command, folder).stderr
    expect_in(execute([*mpirun(1), *WRAPPER, *WRAPPER, *command], folder).stderr, alone)


def benchmarks_and_traces_cover_all_ranks(p: Programs, folder: Path) -> None:
    for program, how in ((p.filter, "ranges"), (p.serial, "stages")):
        flags = ["--bench=host", "--trace=t.json", *([f"--ranks={how}"] if how == "stages" else [])]
        figures = json.loads(execute([*mpirun(2), *program.command, *flags], folder).stdout)
        expect((figures["ranks"], figures["division"], figures["device"][:4]), (2, how, "2 x "))
        expect(figures["input_tokens_per_second"] > 0, True)
    expect_in((folder / "t.json").read_text(), "send to ")
    expect_in((folder / "t.rank1.json").read_text(), "receive from ")


def neighbours_take_different_devices(p: Programs, folder: Path) -> None:
    write_input(folder / "in.bin", 600)
    command = [p.filter.command[0], "--in=in.bin", "--out=out.bin"]
    two = ["env", "POCL_DEVICES=basic pthread", "POCL_MAX_PTHREAD_COUNT=1"]
    for device in ("cpu", "0,1"):
        said = execute([*two, *mpirun(2), *command, f"--device={device}"], folder).stderr
        expect((said.count("basic"), said.count("pthread")), (1, 1))


TESTS = (
    ranges_give_one_ranks_bytes,
    ranges_keep_headers_and_warnings,
    ranges_end_at_the_first_failure,
    ranks_that_see_other_files_use_the_leaders,
    batches_and_stages_give_one_ranks_answers,
    tokens_move_only_if_that_pays,
    host_functions_run_once,
    pipes_stay_live,
    a_dead_rank_ends_the_job,
    a_failure_is_reported_once,
    copies_never_share_an_output,
    only_scripts_pass_their_rank_on,
    a_script_does_not_keep_the_default_binding,
    benchmarks_and_traces_cover_all_ranks,
    neighbours_take_different_devices,
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    Toolchain.add_options(parser)
    parser.add_argument("--only", default="", help="a part of the names of the tests to run")
    options = parser.parse_args()
    tools = Toolchain.from_options(options)
    with tempfile.TemporaryDirectory(prefix="costream-test-") as name:
        scratch = Path(name)

        def build(source: Path, text: str) -> Runner:
            source.write_text(text)
            return tools.compile(source, ["--fp=strict"], scratch).native

        filters = build(scratch / "filter.cos", FILTER)
        programs = Programs(tools, scratch, filters, build(scratch / "serial.cos", SERIAL))
        chosen = [test for test in TESTS if options.only in test.__name__]
        return run_tests((test.__name__, partial(test, programs)) for test in chosen)


if __name__ == "__main__":
    sys.exit(main())
