"""Tests that paths and strings stay text, and that compiling runs and leaves nothing else."""

import json
import os
import re
import stat
import sys
from pathlib import Path
from xml.etree import ElementTree

from command_line import COUNTER, Session, expect, expect_in, run_sessions
from toolchain import execute

#: Something for the shell, printf, C's comments and trigraphs, CMake, Make, Graphviz and XML. A
#: shell that read it would make the file `ran`.
AWKWARD = "a b'\"%s%n{} $(touch ran)`touch ran`${X}$<1:x>#*??<&amp;> 信号"
#: What a path may hold, though CMake's lists and Make's rules cannot.
WORSE = AWKWARD + "\\N;\n#error\\"

PROGRAM = """
composite Main(input stream<int x> In) {
  stream<int x> S;
  S = Look(In) { int t[2] = {7, 8}; work { S[0].x = t[In[0].x]; } };
  Show(S) { work { println(TEXT, S[0].x); printf("%s\\n", TEXT); } };
  FileWriter(S)(TEXT ".txt");
}
"""


def paths_under(folder: Path) -> set[str]:
    return {str(path.relative_to(folder)) for path in folder.rglob("*")}


def in_code_and_messages(s: Session) -> None:
    source, text = f"{WORSE}*/{WORSE}.cos", f"-DTEXT={json.dumps(WORSE, ensure_ascii=False)}"
    s.write(source, PROGRAM)
    s.write(f"in {WORSE}.txt", "1 0")
    s.write("bad.txt", "2")
    s.output(source, text, "-o", WORSE, TMPDIR=f"{WORSE}*", XDG_CACHE_HOME=str(s.folder / "c"))
    interpreter = s.command(("run", source, text, "--interpret", "--"), {})
    for program in ([s.folder / WORSE, f"--trace={WORSE}.json"], interpreter):
        done = execute([*program, "--in", f"in {WORSE}.txt"], s.folder)
        expect(done.stdout, "".join(f"{WORSE}{x}\n{WORSE}\n" for x in (8, 7)))
        expect(s.read(f"{WORSE}.txt"), "8\n7\n")
        expect_in(execute([*program, "--in=bad.txt"], s.folder, 1).stderr, AWKWARD, ".cos:4:")
        if program is not interpreter:
            (s.folder / f"{WORSE}.txt").unlink()
    expect(list(s.folder.rglob("ran")), [])


def in_pictures(s: Session) -> None:
    named = "composite Named() { param char name[99]; F() { work { println(name); } }; }"
    sink = f"FileWriter(S)({json.dumps(WORSE, ensure_ascii=False)});"
    s.write(f"{WORSE}.cos", named + COUNTER.replace("Show(S)", sink + 'Named()("<b>");Show(S)'))
    for kind in ("svg", "json"):
        s.output("graph", f"{WORSE}.cos", "-o", f"{WORSE}.{kind}")
    picture = ElementTree.parse(s.folder / f"{WORSE}.svg").getroot()
    expect_in("".join(picture.itertext()), *WORSE.splitlines())
    expect({element.tag.rpartition("}")[2] for element in picture.iter()} & {"b", "script"}, set())
    expect(json.loads(s.read(f"{WORSE}.json"))["edges"][0]["push"], 1)


def in_build_files(s: Session) -> None:
    s.write("app.cos", "int six();" + COUNTER.replace("println(S[0].x)", "println(six())"))
    s.write("six $<1:x> 信号.c", "int six(void) { return 6; }")
    name = AWKWARD.replace("$(touch ran)`touch ran`${X}", "$X")  # CMake leaves those to Make.
    s.output("app.cos", "--link=six $<1:x> 信号.c", "-o", name, "--emit-dir=kept 信号")
    execute(["cmake", "-GNinja", "-S", "kept 信号", "-B", "built"], s.folder)
    execute(["cmake", "--build", "built"], s.folder)
    expect(execute([s.folder / "built" / name], s.folder).stdout, "6\n")

    source = AWKWARD.replace("*??", "").replace(";", "") + ".cos"
    s.write(source, COUNTER)
    s.output(source, "-o", "app", "--depfile=app.d")
    s.write("Makefile", f"include app.d\n{s.folder}/app:\n\t@echo stale\n")
    expect("stale" in execute(["make"], s.folder).stdout, False)
    os.utime(s.folder / "app", (0, 0))
    expect_in(execute(["make"], s.folder).stdout, "stale")
    s.write("x;touch ran.cos", COUNTER)
    expect_in(s.error(1, "x;touch ran.cos", "--depfile=app.d"), "Make")
    expect(list(s.folder.rglob("ran*")), [])


def compiling_runs_and_leaves_nothing(s: Session) -> None:
    call = 'system("touch ran");'
    s.write("body.cos", "int system(const char *);" + COUNTER.replace("stream<", call + "stream<"))
    expect_in(s.error(1, "check", "body.cos"), "cannot run at compile time")
    code = f'init {{ {call} fopen("opened", "w"); println("printed"); }} work {{ {call} }}'
    s.write(
        "app.cos",
        "int system(const char *);"
        + COUNTER.replace("Show(S)", f'F() {{ {code} }}; FileWriter(S)("written"); Show(S)'),
    )
    s.write("hook.c", f"int system(const char *); __attribute__((constructor)) void f() {{{call}}}")
    (s.folder / "tmp").mkdir()
    variables = {"TMPDIR": str(s.folder / "tmp"), "HOME": str(s.folder / "tmp")}
    for words, outputs in {
        "check": set(),
        "explain": set(),
        "graph": {"app.svg"},
        "--link=hook.c": {"app"},
        "--link=hook.c --library": {"libapp.so", "app.h"},
    }.items():
        before = paths_under(s.folder)
        expect("printed" in s.output(*words.split(), "app.cos", **variables), False)
        expect({p for p in paths_under(s.folder) - before if not p.startswith("cache")}, outputs)


def temporary_files_are_private(s: Session) -> None:
    s.write("spy", '#!/bin/sh\nstat -c %a . "$TMPDIR" >"$0.saw"; exec "$@"')
    (s.folder / "spy").chmod(0o700)
    compiler = f"{s.folder}/spy {os.environ.get('CXX', 'c++')}"
    command = s.command(("run", "app.cos"), {"CXX": compiler, "TMPDIR": "/tmp"})
    execute(["sh", "-c", 'umask 0; exec "$@"', "sh", *command], s.folder)
    expect(re.findall(r"\d+", s.read("spy.saw")), ["700", "700"])
    cache = [s.folder / "cache/costreamc", *s.folder.glob("cache/costreamc/llvmcache-*")]
    expect([stat.S_IMODE(path.stat().st_mode) for path in cache], [0o700, 0o700])


TESTS = (
    in_code_and_messages,
    in_pictures,
    in_build_files,
    compiling_runs_and_leaves_nothing,
    temporary_files_are_private,
)

if __name__ == "__main__":
    sys.exit(run_sessions(__doc__, TESTS))
