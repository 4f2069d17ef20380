"""How every process that a command starts behaves."""

import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from multiprocessing import forkserver
from multiprocessing.process import BaseProcess
from typing import Any

# CUDA and OpenMP do not survive a fork, so workers come from a process that has only imported.
WORKER_METHOD = "forkserver" if sys.platform == "linux" else "spawn"


def prepare_workers() -> None:
    """Import the workers' libraries once for all of them, while the command plans."""
    if WORKER_METHOD == "forkserver":
        forkserver.set_forkserver_preload(["torch", "scipy.sparse", "scipy.linalg", "numba"])
        with _deaf_to_ctrl_c():
            forkserver.ensure_running()


def start_child(target: Callable[..., None], *arguments: Any, method: str = "spawn") -> BaseProcess:
    """A process that leaves Ctrl-C to the command, and never outlives it."""
    context: Any = multiprocessing.get_context(method)
    process = context.Process(target=_live, args=(target, arguments, dict(os.environ)), daemon=True)
    with _deaf_to_ctrl_c() if method == "spawn" else nullcontext():
        process.start()
    return process


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """Inherited, and so in force during the seconds that a child spends on imports."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def _live(target: Callable[..., None], arguments: tuple[Any, ...], environ: dict[str, str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.clear()  # the fork server's dates from the first command of this process
    os.environ.update(environ)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    with rare_collections():
        target(*arguments)


@contextmanager
def rare_collections() -> Iterator[None]:
    """For a process's whole life. Imports and MLflow make millions of objects, and few cycles."""
    gc.set_threshold(50_000)
    try:
        yield
    finally:
        gc.freeze()  # or the interpreter spends a second collecting on its way out


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
