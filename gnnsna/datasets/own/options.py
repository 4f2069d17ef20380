"""The settings of `dataset=csv`, checked."""

from collections.abc import Sequence
from dataclasses import dataclass

from gnnsna.datasets.own.scaling import SCALINGS
from gnnsna.datasets.own.table import listed
from gnnsna.errors import require, require_choice

DECIMALS = {"point": ".", "comma": ",", ".": ".", ",": ","}
SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "space": " "}


@dataclass
class Options:
    """The keys of conf/dataset/csv.yaml that say how to read the files; it describes them."""

    source: str | None = None
    target: str | None = None
    weight: str | None = None
    id: str | None = None
    label: Sequence[str] = ()
    split_column: str | None = None
    features: Sequence[str] | None = None
    categorical: Sequence[str] = ()
    ignore: Sequence[str] = ()
    unlabelled: Sequence[str] = ()
    scaling: str = "auto"
    feature_rows: str | None = None
    bipartite: bool | None = None
    repeats: str = "mean"
    unknown_nodes: str = "refuse"
    separator: str | None = None
    decimal: str | None = None
    edge_header: bool | None = None
    node_header: bool | None = None
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        for key in ("label", "features", "categorical", "ignore", "unlabelled"):
            if (value := getattr(self, key)) is not None or key != "features":
                values = [value] if isinstance(value, str | int | float) else value or ()
                setattr(self, key, tuple(map(str, values)))
        require_choice("dataset.scaling", self.scaling, SCALINGS)
        require_choice("dataset.repeats", self.repeats, ("mean", "sum"))
        require_choice("dataset.unknown_nodes", self.unknown_nodes, ("refuse", "drop"))
        if self.feature_rows is not None:
            require_choice("dataset.feature_rows", self.feature_rows, ("id", "order"))
        for key in ("edge_header", "node_header", "bipartite"):
            require(getattr(self, key) in (None, True, False), f"dataset.{key}: use true or false.")
        if self.decimal is not None:
            require(
                self.decimal in DECIMALS, f"dataset.decimal={self.decimal}: use point or comma."
            )
            self.decimal = DECIMALS[self.decimal]
        if self.separator is not None:
            self.separator = mark = SEPARATOR_NAMES.get(self.separator, str(self.separator))
            require(
                len(mark) == 1 and mark.isascii() and mark not in '"\r\n',
                f"dataset.separator={mark!r}: use one character, or {listed(SEPARATOR_NAMES)}.",
            )
