"""Running another program so that it, and all that it starts, ends when this process does.

This file, run as a script, stands between the two. It waits for its standard input to close, which
happens however its parent ends, `kill -9` included.
"""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil


@contextmanager
def tethered(
    command: Sequence[str], environment: Mapping[str, str], folder: Path
) -> Iterator[subprocess.Popen[bytes]]:
    """Run `command` in `folder` for as long as the block lasts. The process has its exit status."""
    # -P: this folder's modules must not hide the standard library's.
    through = [sys.executable, "-P", __file__, *command]
    tether = subprocess.Popen(
        through, stdin=subprocess.PIPE, env=environment, cwd=folder, start_new_session=True
    )
    try:
        yield tether
    finally:
        tether.communicate()  # which closes its input


def _stop_when_input_closes() -> None:
    os.read(sys.stdin.fileno(), 1)
    # All are stopped first, so that none starts another or reports another's end.
    for act in (psutil.Process.suspend, psutil.Process.kill):
        for member in reversed(psutil.Process().children(recursive=True)):
            with suppress(psutil.NoSuchProcess):
                act(member)


if __name__ == "__main__":
    program = subprocess.Popen(sys.argv[1:], stdin=subprocess.DEVNULL)
    threading.Thread(target=_stop_when_input_closes, daemon=True).start()
    sys.exit(program.wait())
