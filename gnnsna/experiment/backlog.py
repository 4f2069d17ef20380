"""The groups that wait for a worker, and what becomes of one that a worker could not finish.

A GPU that is full or broken fails every run at once, and so would take the whole queue. A run that
is too large fails on every GPU. Trying the run on another GPU tells the two apart.
"""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import replace

from gnnsna.experiment.events import Failed, Note, Reporter
from gnnsna.experiment.plan import RunGroup

SETBACKS_FORGIVEN = 1  # then a group is halved, until the run at fault is alone
STRIKES = 2  # setbacks in a row, after which a GPU rests while another works


class Backlog:
    """`groups` in order, for workers on `devices`."""

    def __init__(self, groups: Iterable[RunGroup], devices: Iterable[str]) -> None:
        self.waiting, self.devices = deque(groups), set(devices)
        self._strikes = Counter[str]()

    def take(self, device: str) -> RunGroup | None:
        """The next group for an idle worker on `device`, if there is one that suits it."""
        trusted = self._trusted()
        for place, group in enumerate(self.waiting if device in trusted else ()):
            if device in (trusted - group.avoids or trusted):
                del self.waiting[place]
                return group
        return None

    def _trusted(self) -> set[str]:
        return {each for each in self.devices if self._strikes[each] < STRIKES} or self.devices

    def note_success(self, device: str) -> None:
        """A run was finished there."""
        self._strikes[device] = 0

    def retry(self, group: RunGroup, device: str, cause: str, report: Reporter) -> None:
        """Queue again the runs that `cause` stopped on `device`, or report them as failed."""
        self._strikes[device] += 1
        group = replace(group, avoids=group.avoids | {device}, setbacks=group.setbacks + 1)
        if group.setbacks <= SETBACKS_FORGIVEN or self.devices - group.avoids:
            again = [group]  # whole, it can go on from its checkpoint
        else:
            again = group.halves()
        if group.avoids >= self.devices:  # it fails everywhere, so no device is to blame
            self._strikes.clear()
        if again:
            report(Note(f"Trying {group.runs[0].spec} again: {cause}."))
            self.waiting.extendleft(again)
        else:
            for run in group.runs:
                report(Failed(run.id, f"{cause}, repeatedly; it may need more memory."))
