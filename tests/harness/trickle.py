"""Runs a command with its last `--in=PORT=FILE` coming through a pipe, in random pieces."""

import os
import random
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

PIECES = 40


def main() -> int:
    command, data = sys.argv[1:], b""
    for index in [n for n, word in enumerate(command) if word.startswith("--in=")][-1:]:
        flag, _, file = command[index].rpartition("=")
        command[index], data = f"{flag}=-", Path(file).read_bytes()
    cuts = sorted(random.Random(len(data)).choices(range(len(data) + 1), k=PIECES))
    reader, writer = os.pipe()
    with subprocess.Popen(command, stdin=reader) as process:
        os.close(reader)
        # A program may stop reading, as after a fault.
        with suppress(BrokenPipeError), os.fdopen(writer, "wb") as pipe:
            for start, end in zip([0, *cuts], [*cuts, len(data)], strict=True):
                pipe.write(data[start:end])
                pipe.flush()
                time.sleep(0.001)  # So that a read seldom gets two pieces.
    return process.returncode


if __name__ == "__main__":
    sys.exit(main())
