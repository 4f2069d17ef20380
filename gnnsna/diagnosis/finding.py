"""One thing that is worth saying about a run."""

import math
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Finding:
    """A statement, with the numbers behind it.

    Args:
        kind: Its name in findings.json, such as "over_fitting".
        headline, detail: A short sentence, and the evidence in words.
        evidence: The same as numbers and names.
        settings: What to try, each as words to add to the run's command.
        is_fault: Whether training went wrong. Otherwise it describes the errors or the data.
    """

    kind: str
    headline: str
    detail: str
    evidence: dict[str, Any]
    settings: list[str] = field(default_factory=list)
    is_fault: bool = False

    @property
    def text(self) -> str:
        """All of it in words."""
        advice = f" Try {', or '.join(self.settings)}." if self.settings else ""
        return f"{self.headline} {self.detail}{advice}"

    def to_dict(self) -> dict[str, Any]:
        """Its object in findings.json, where an undefined number is null."""
        evidence = {
            name: None if isinstance(value, float) and not math.isfinite(value) else value
            for name, value in self.evidence.items()
        }
        words = {"kind": self.kind, "text": self.text, "evidence": evidence}
        return words | {"try": self.settings, "fault": self.is_fault}
