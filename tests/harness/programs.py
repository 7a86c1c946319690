"""Runs programs that carry their own answers: .cos files, and the `cos` blocks of .md files."""

import argparse
import re
import shlex
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from directives import Expectations, Message, read_expectations
from toolchain import ROOT, Failure, Runner, Toolchain, execute, run_tests

DIAGNOSTIC = re.compile(r"^(?:(\S.*?):(?:(\d+):\d+:)? )?(error|warning|note): (.*)$", re.MULTILINE)
COS_BLOCK = re.compile(r"^```cos\n(.*?)^```", re.MULTILINE | re.DOTALL)


def matches(wanted: Message, seen: Message) -> bool:
    return (
        wanted.kind == seen.kind and wanted.line in (None, seen.line) and wanted.text in seen.text
    )


def check_diagnostics(source: Path, wanted: list[Message], said: str) -> None:
    seen = [
        Message(kind, int(line) if line and Path(file).name == source.name else None, text)
        for file, line, kind, text in DIAGNOSTIC.findall(said)
    ]
    missing = [w for w in wanted if not any(matches(w, s) for s in seen)]
    surplus = [s for s in seen if s.kind != "note" and not any(matches(w, s) for w in wanted)]
    problems = [f"missing {m.kind} at line {m.line or '*'}: {m.text}" for m in missing]
    problems += [f"unexpected {m.kind} at line {m.line or '*'}: {m.text}" for m in surplus]
    if problems:
        raise Failure("\n".join([*problems, "The compiler said:", said]))


def close(got: str, want: str, tolerance: float) -> bool:
    try:
        if got.lstrip("-").isdigit() and want.lstrip("-").isdigit():
            return abs(int(got) - int(want)) <= tolerance  # A double cannot hold 64 bits.
        return abs(float(got) - float(want)) <= tolerance
    except ValueError:
        return False


def check_words(what: str, got: list[str], want: list[str], tolerance: float | None) -> None:
    """With no tolerance, even numbers must be spelt alike."""
    if len(got) != len(want) or not all(
        g == w or (tolerance is not None and close(g, w, tolerance))
        for g, w in zip(got, want, strict=True)
    ):
        raise Failure(f"{what} gave\n  {' '.join(got)[:2000]}\nexpected\n  {' '.join(want)}")


def prepare(expected: Expectations, folder: Path) -> tuple[list[str], dict[str, list[str]]]:
    """Writes the inputs. Returns the flags that bind the ports, and what each file must hold."""
    flags, given, results = [], dict(expected.files), dict(expected.writes)
    for port, lines in expected.inputs.items():
        given[f"input-{port}.txt"] = lines
        flags += ["--in", f"{port}=input-{port}.txt".removeprefix("=")]
    for port, words in expected.outputs.items():
        if port:
            results[f"output-{port}.txt"] = words
            flags += ["--out", f"{port}=output-{port}.txt"]
    for name, lines in given.items():
        (folder / name).write_text("".join(f"{line}\n" for line in lines))
    return flags, results


def check_fault(what: str, source: Path, fault: Message, said: str) -> None:
    place = rf"{re.escape(source.name)}:{fault.line}\b" if fault.line else ""
    if fault.text not in said or not re.search(place, said):
        raise Failure(f"{what} must report '{fault.text}' at line {fault.line}, but said\n{said}")


def check_run(
    runner: Runner, source: Path, expected: Expectations, args: list[str], scratch: Path
) -> None:
    folder = Path(tempfile.mkdtemp(dir=scratch))
    what = f"{runner.name} {shlex.join(args)}".strip()
    ports, results = prepare(expected, folder)
    done = runner.run([*ports, *args], folder, status=1 if expected.fault else 0)
    if expected.fault:
        check_fault(what, source, expected.fault, done.stderr)
    check_words(what, done.stdout.split(), expected.outputs.get("", []), expected.tolerance or None)
    for name, want in results.items():
        file = folder / (f"{name}.partial" if expected.fault else name)
        if not file.exists():
            raise Failure(f"{what} did not write {file.name}")
        got = file.read_text().replace(",", " ").split()
        check_words(f"{what}, in {name},", got, want, expected.tolerance)


def check_program(tools: Toolchain, source: Path, expected: Expectations, scratch: Path) -> None:
    status = 1 if expected.has_error else 0
    said = execute([tools.costreamc, "check", source, *expected.flags], scratch, status).stderr
    check_diagnostics(source, expected.diagnostics, said)
    if expected.has_error or expected.only == "check" or not expected.has_answer:
        return

    def check_runs(runner: Runner) -> None:
        for args in expected.runs or [[]]:
            check_run(runner, source, expected, args, scratch)

    if expected.only != "compiled":
        check_runs(tools.interpreter(source, expected.flags))
    executable = tools.compile(source, expected.flags, scratch)
    check_runs(executable.native)
    if executable.simulated:
        check_runs(executable.simulated)


def check_file(tools: Toolchain, source: Path, scratch: Path) -> None:
    expected = read_expectations(source)
    if not (expected.has_answer or expected.diagnostics):
        raise Failure("the test expects nothing; see tests/README.md")
    check_program(tools, source, expected, scratch)


def check_block(tools: Toolchain, text: str, scratch: Path) -> None:
    source = scratch / "block.cos"
    source.write_text(text)
    expected = read_expectations(source)
    expected.flags += ["-I", str(ROOT / "examples")]
    check_program(tools, source, expected, scratch)


def find_tests(tools: Toolchain, files: list[Path]) -> Iterator[tuple[str, Callable[[Path], None]]]:
    for file in files:
        if file.suffix != ".md":
            yield str(file), partial(check_file, tools, file.resolve())
            continue
        page = file.read_text()
        for block in COS_BLOCK.finditer(page):
            # Blank lines stand for the text above, so that messages give the page's line numbers.
            above = page.count("\n", 0, block.start(1))
            yield f"{file}:{above}", partial(check_block, tools, "\n" * above + block[1])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    Toolchain.add_options(parser)
    parser.add_argument("files", type=Path, nargs="+")
    options = parser.parse_args()
    return run_tests(find_tests(Toolchain.from_options(options), options.files))


if __name__ == "__main__":
    sys.exit(main())
