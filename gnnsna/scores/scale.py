"""How to read a score's values. A run stores this, so that reports need know no score."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Scale:
    """A score's title, direction and bounds. The default is a share, shown in percent."""

    title: str
    higher_is_better: bool = True
    low: float = 0.0
    high: float = 1.0
    percent: bool = True

    @property
    def sign(self) -> int:
        """1 or -1: a value times this is higher where it is better."""
        return 1 if self.higher_is_better else -1

    def show(self, value: float, digits: int = 1) -> str:
        """A value or a difference as text: in percent with `digits` decimals, or as it is."""
        if self.percent:
            return f"{100 * value:z.{digits}f}"
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{round(value, 12):z.{digits + 3}g}"
