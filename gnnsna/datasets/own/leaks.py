"""Node columns that are no features by default, since they would teach a model nothing real."""

import re
from dataclasses import replace

import numpy as np
from scipy.special import gammaln

from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.own.features import RawFeatures
from gnnsna.datasets.own.table import FileTable, listed, matches, name_key, name_words
from gnnsna.datasets.own.targets import mostly_distinct

ID_WORDS = {"id", "ids", "uid", "uuid", "guid", "identifier", "key", "idx", "pk"}
LAST_ID_WORDS = {"no", "nr", "number", "code", "isbn", "ssn", "phone", "serial", "row"}
NO_IDS = re.compile(r".*(paid|bid|grid|valid|acid|fluid|liquid|solid|lipid|humid|aid|mid)")
FEWEST_UNNAMED_IDS = 30
UNIX_TIMES = (0.3e9, 2.2e9)  # in seconds: the years 1979 to 2039
COLOUR = r"|#[0-9a-f]{6}([0-9a-f]{2})?|rgba?\([\d ,.]+\)"
DRAWING = {"r", "g", "b", "a", "x", "y", "z", "size", "color", "colour", "shape", "fill"}
SAMPLE_NODES = 200
ODDS = 100  # against any of the columns matching the label by chance


def drawing_columns(table: FileTable) -> list[str]:
    """Colours, positions and sizes in a table that Gephi, igraph or graph-tool has drawn."""
    keys = {name_key(name): name for name in table.names}
    is_drawn = table.is_drawable and (
        {"r", "g", "b"} <= set(keys) or {"x", "y", "size"} <= set(keys)
    )
    for key in {"color", "colour", "fill"} & set(keys):
        is_drawn |= bool(matches(table.text(keys[key]), COLOUR).all())
    return [
        name
        for name in table.names
        if (is_drawn and name_key(name) in DRAWING) or re.match(r"_pos$|viz[:._]", name)
    ]


def is_identifier(name: str, values: np.ndarray) -> bool:
    """Whether the numbers [N] of the column `name` name the nodes, and do not describe them."""
    known = values[~np.isnan(values)]
    if (known != np.floor(known)).any():
        return False
    words = name_words(name) or [""]
    is_named = bool(ID_WORDS.intersection(words)) or words[-1] in LAST_ID_WORDS
    is_named |= words[-1] == "pmid" or (
        words[-1].endswith("id") and not NO_IDS.fullmatch(words[-1])
    )
    low, high = known.min(), known.max()
    is_serial = low in (0, 1) and high - low == len(known) - 1 and "rank" not in words
    is_time = any(
        UNIX_TIMES[0] < low / unit <= high / unit < UNIX_TIMES[1] for unit in (1, 1e3, 1e9)
    )
    is_long = not is_time and (np.median(known) > 1e12 or (low >= 1e7 and high < 10 * low))
    if is_named:
        return mostly_distinct(len(np.unique(known)), len(known))
    return bool(is_serial or is_long) and len(np.unique(known)) == len(known) >= FEWEST_UNNAMED_IDS


def label_copies(dataset: Dataset, raw: RawFeatures) -> tuple[Dataset, list[str]]:
    """`dataset`, and the columns of `raw` that repeat its label under other names.

    Each split judges by its own training labels, and a column goes only if all splits agree. A
    split that is outvoted would train on what its held-out labels decided, so it is refused.
    """
    columns = as_numbers(raw)
    if not columns or not dataset.splits:
        return dataset, []
    verdicts = [_copies(columns, dataset, split.train) for split in dataset.splits]
    copies = [name for name in columns if all(name in verdict for verdict in verdicts)]
    refused = {
        index: f"On the training nodes of split {index}, the column {listed(others)} is a copy of "
        "the label; put it in dataset.ignore or, to use it, name the features in dataset.features."
        for index, verdict in enumerate(verdicts)
        if (others := sorted(verdict.difference(copies)))
    }
    return replace(dataset, refused_splits=refused), copies


def as_numbers(raw: RawFeatures) -> dict[str, np.ndarray]:
    """Each column [N], with categories as their codes, and NaN where a cell is empty."""
    codes = {name: np.where(at < 0, np.nan, at) for name, (_, at) in raw.categorical.items()}
    return raw.numeric | codes


def _copies(columns: dict[str, np.ndarray], dataset: Dataset, train: np.ndarray) -> set[str]:
    has_classes = bool(dataset.class_names)
    targets = (dataset.labels[:, None] if has_classes else dataset.require_values())[train]
    some = np.linspace(0, len(train) - 1, min(len(train), SAMPLE_NODES)).astype(int)
    sample, names = np.stack([values[train[some]] for values in columns.values()]), list(columns)
    found = set()
    for target in targets.T:
        # A quick test on a sample: in the label's order, a copy changes just where the label does.
        order = np.argsort(target[some])
        label_steps, steps = np.diff(target[some][order]), np.diff(sample[:, order])
        fits = ((steps == 0) == (label_steps == 0)) | np.isnan(steps + label_steps)
        for name in (names[index] for index in np.flatnonzero(fits.all(1))):
            if _is_copy(columns[name][train], target, has_classes, ODDS * len(names)):
                found.add(name)
    return found


def _is_copy(column: np.ndarray, target: np.ndarray, has_classes: bool, odds: int) -> bool:
    """Whether the two [K] are one to one, and for a measurement in one order, and not by chance."""
    both = ~np.isnan(column + target)
    order = np.argsort(target[both])
    column, target = column[both][order], target[both][order]
    changes = np.diff(target) != 0
    steps = np.diff(column)
    if not np.array_equal(steps != 0, changes):
        return False
    sizes = np.diff(np.flatnonzero(np.r_[True, changes, True]))
    arrangements = gammaln(len(target) + 1) - gammaln(sizes + 1).sum()  # their logarithm
    if has_classes:  # under any renaming of the classes
        is_one_to_one = len(np.unique(column)) == len(sizes)
        return is_one_to_one and arrangements - gammaln(len(sizes) + 1) > np.log(odds)
    return abs(np.sign(steps).sum()) == changes.sum() and arrangements > np.log(2 * odds)
