"""How every process that a command starts behaves."""

import multiprocessing
import os
import signal
import threading


def become_child() -> None:
    """Leave Ctrl-C to the command, and never outlive it."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_die_with_parent, daemon=True).start()


def _die_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
