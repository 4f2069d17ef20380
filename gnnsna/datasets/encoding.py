"""How a graph's raw features became a model's input, so that another graph's can do the same."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any

from gnnsna.errors import InputError


@dataclass(frozen=True)
class FittedScaling:
    """A value of `dataset.scaling` and, for `standardize`, each column's mean and deviation [F].

    A deviation of 0 marks a column that was constant.
    """

    method: str = "none"
    means: list[float] = field(default_factory=list)
    deviations: list[float] = field(default_factory=list)


@dataclass(frozen=True)
class Categories:
    """A node column that is one-hot, and its values in the order of their features."""

    name: str
    levels: list[str]


@dataclass(frozen=True)
class MatrixEncoding:
    """The `width` features of a feature file, or of `x` in arrays."""

    width: int
    scaling: FittedScaling = FittedScaling()
    names: list[str] = field(default_factory=list)  # [width], if the file names its features
    absent: list[int] = field(default_factory=list)  # feature numbers that no node listed


@dataclass(frozen=True)
class KnownNodes:
    """The one graph on which features that only name each node have a meaning."""

    graph: str  # the digest of its sorted arcs
    ids: list[str]  # [N], in the order of the features' rows


@dataclass(frozen=True)
class Encoding:
    """The features, in order: `numeric` columns, one-hot `categorical` ones, and the `matrix`."""

    numeric: list[str] = field(default_factory=list)
    scaling: FittedScaling = FittedScaling()  # of the numeric columns
    categorical: list[Categories] = field(default_factory=list)
    matrix: MatrixEncoding | None = None
    bag_of_words: bool = False
    stand_in: str | None = None  # for a graph without features: one_hot or random
    known_nodes: KnownNodes | None = None  # set if a model cannot be applied to another graph

    @property
    def columns(self) -> list[str]:
        """The node columns that the features come from."""
        return [*self.numeric, *(column.name for column in self.categorical)]

    @property
    def feature_names(self) -> list[str]:
        """A name for each feature [F], such as `age`, `city=Rome` or `feature 7`."""
        names = list(self.numeric)
        for column in self.categorical:
            names += [f"{column.name}={level}" for level in column.levels]
        if self.matrix:
            names += self.matrix.names or [f"feature {i}" for i in range(self.matrix.width)]
        return names

    def to_dict(self) -> dict[str, Any]:
        """Plain values, which `json.dumps` takes."""
        return asdict(self)

    @staticmethod
    def from_dict(fields: Mapping[str, Any]) -> "Encoding":
        """The inverse of `to_dict`."""
        try:
            matrix, known = fields["matrix"], fields["known_nodes"]
            if matrix:
                matrix = MatrixEncoding(**matrix | {"scaling": FittedScaling(**matrix["scaling"])})
            nested = {
                "scaling": FittedScaling(**fields["scaling"]),
                "categorical": [Categories(**column) for column in fields["categorical"]],
                "matrix": matrix,
                "known_nodes": known and KnownNodes(**known),
            }
            return Encoding(**{**fields, **nested})
        except (KeyError, TypeError) as error:
            raise InputError(
                f"The stored encoding of the features is damaged ({error}); train the run again."
            ) from error
