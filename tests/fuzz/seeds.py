"""The inputs that each fuzzer starts from, made of the project's own programs and test tables."""

import ast
import io
import json
import re
import subprocess
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]


def programs() -> Iterator[bytes]:
    def included(path: Path) -> bytes:
        def contents(match: re.Match[bytes]) -> bytes:
            other = path.parent / match[1].decode()
            return included(other) if other.is_file() and other != path else b""

        return re.sub(rb'#include "(.*)"', contents, path.read_bytes())

    for folder in ("tests/programs", "tests/shapes", "examples"):
        for path in sorted((ROOT / folder).rglob("*.cos")):
            yield re.sub(rb"(?m)^//.*\n", b"", included(path))


def unit_test_strings() -> list[bytes]:
    source = (ROOT / "tests/runtime/TextTest.cpp").read_text(encoding="utf-8")
    literals = re.findall(r'(?<![\w\'])"(?:[^"\\\n]|\\.)*"', source)
    return [ast.literal_eval(literal).encode() for literal in literals]


def tables() -> Iterator[bytes]:
    yield from (text for text in unit_test_strings() if b"\n" in text and b"<" not in text)
    yield "\N{BOM}I;Q\r\n1,5;2\r\n".encode("utf-16-le")
    yield b"1.5,2\n" * 600  # More rows than settle the dialect.


def documents() -> Iterator[bytes]:
    yield from (text for text in unit_test_strings() if text.startswith(b"<"))


def arrays() -> Iterator[bytes]:
    fields = [("tag", "i1"), ("a", ">f8"), ("b", "<f4")]
    padded, nested = np.dtype(fields, align=True), [("in", fields), ("row", "u2", (3,))]
    for dtype in ("?", "u1", ">i2", "<i8", "<f4", ">f8", "<c8", fields, padded, nested):
        for shape, version in (((4,), 1), ((3, 2), 2), ((2, 3, 2), 3)):
            file = io.BytesIO()
            array = np.ones(shape, np.dtype(dtype), order="F" if version == 3 else "C")
            np.lib.format.write_array(file, array, (version, 0))  # type: ignore[no-untyped-call]
            yield file.getvalue()


def recordings() -> Iterator[bytes]:
    codings = ("-b8", "-b16", "-b16 -B", "-b24", "-b32", "-efloat", "-eu-law", "-eima-adpcm")
    for coding in (*codings, "-ems-adpcm"):
        for channels in (1, 2):
            words = f"sox -V0 -R -r8000 -n -c{channels} {coding} -twav - synth 16s sine 440"
            yield subprocess.check_output(words.split())
    words = "ffmpeg -v error -f lavfi -i sine=d=0.001 -rf64 always -f wav -"
    yield subprocess.check_output(words.split())


def metadata() -> Iterator[bytes]:
    dataset = {"core:dataset": "in.sigmf-data", "core:trailing_bytes": 2, "core:offset": 1}
    extension = {"core:extensions": [{"name": "x", "optional": True}], "core:num_channels": 2}
    captures = [{"core:sample_start": start, "core:header_bytes": 3} for start in (1, 4)]
    for datatype in ("cf32_le", "ci16_be", "ru8", "rf64_le"):
        for more in (dataset, extension):
            settings = {"core:datatype": datatype, "core:sample_rate": 1e6, **more}
            yield json.dumps({"global": settings, "captures": captures}).encode()


def numbers() -> Iterator[bytes]:
    yield bytes(range(48))


def for_each_port(files: Callable[[], Iterator[bytes]]) -> Callable[[], Iterator[bytes]]:
    """Adds the two bytes from which Readers.cpp takes its port and its flags."""
    return lambda: (file + bytes([port, 0]) for file in files() for port in (0, 1, 4, 5, 6, 7))


#: By fuzzer. All but the first are named after the format that they read.
SEEDS = {
    "frontend": programs,
    "csv": for_each_port(tables),
    "xml": for_each_port(documents),
    "npy": for_each_port(arrays),
    "wav": for_each_port(recordings),
    "sigmf-meta": for_each_port(metadata),
    "bin": for_each_port(numbers),
    "cu8": for_each_port(numbers),
}
