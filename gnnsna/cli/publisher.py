"""MLflow follows the store from its own process, so a slow or dead server never holds training."""

from multiprocessing.connection import Connection, Pipe
from multiprocessing.process import BaseProcess
from typing import Self

from gnnsna.experiment.children import start_child
from gnnsna.experiment.runner import say
from gnnsna.experiment.store import Store
from gnnsna.tracking import Sync, TrackingError

PAUSE_SECONDS, PAUSE_AFTER_ERROR_SECONDS = 2, 30


def _follow(store: Store, pipe: Connection) -> None:
    sync, last, failing = Sync(store, say), False, False
    while True:
        try:
            sync()
            failing = False
        except TrackingError as error:
            if not failing:
                say(str(error))
            failing = True
        if last:
            return
        last = pipe.poll(PAUSE_AFTER_ERROR_SECONDS if failing else PAUSE_SECONDS)


class Publisher:
    def __init__(self, store: Store, enabled: bool) -> None:
        self.store, self.enabled = store, enabled
        self.process: BaseProcess | None = None

    def __enter__(self) -> Self:
        return self

    def start(self) -> None:
        if self.enabled:
            receiver, self.pipe = Pipe(duplex=False)
            self.process = start_child(_follow, self.store, receiver)
            receiver.close()

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if self.process is None:
            return
        self.pipe.close()  # which asks for one last sync
        try:
            if error_type is None:
                self.process.join()
                if self.process.exitcode:
                    say("The process that writes to MLflow died; `gnnsna sync` catches up.")
        finally:
            self.process.kill()
            self.process.join()
