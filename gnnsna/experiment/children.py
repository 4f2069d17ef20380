"""How every process that a command starts behaves."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.process import BaseProcess
from typing import Any


def start_child(target: Callable[..., None], *arguments: Any) -> BaseProcess:
    """A process that leaves Ctrl-C to the command, and never outlives it."""
    context = multiprocessing.get_context("spawn")  # CUDA and OpenMP do not survive a fork
    process = context.Process(target=_live, args=(target, arguments), daemon=True)
    if threading.current_thread() is not threading.main_thread():
        process.start()
        return process
    # Inherited, and so in force during the seconds that the child spends on imports.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        process.start()
    finally:
        signal.signal(signal.SIGINT, handler)
    return process


def _live(target: Callable[..., None], arguments: tuple[Any, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    target(*arguments)


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
