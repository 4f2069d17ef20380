"""The papers' datasets: which files each is made of. Parsed once, then read from the cache."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from gnnsna.datasets import formats
from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.download import address_of, checksums, fetch
from gnnsna.datasets.splits import splits_from_masks
from gnnsna.graph import Graph
from gnnsna.support.cache import Arrays, cached_arrays, digest, source_digest


def planetoid(source: str) -> Dataset:
    paths = [f"data/ind.{source}.{part}" for part in formats.PLANETOID_FILES]
    arrays = _parsed(formats.planetoid, paths)
    return _dataset(source, arrays, public=arrays["masks"], geom=_geom_masks(source))


def geom_gcn(source: str) -> Dataset:
    paths = [f"new_data/{source}/out1_{part}.txt" for part in ("graph_edges", "node_feature_label")]
    return _dataset(source, _parsed(formats.geom_gcn, paths), geom=_geom_masks(source))


def heterophilous(source: str) -> Dataset:
    arrays = _parsed(formats.heterophilous, [f"data/{source}.npz"])
    return _dataset(source, arrays, public=arrays["masks"])


def airports(source: str) -> Dataset:
    paths = [f"graph/{source}-airports.edgelist", f"graph/labels-{source}-airports.txt"]
    return _dataset(source, _parsed(formats.airports, paths), bag_of_words=False)


def twitch(source: str) -> Dataset:
    paths = [f"edges/{source}_edges.csv", f"features/{source}.json", f"target/{source}_target.csv"]
    return _dataset(source, _parsed(formats.twitch, paths), bag_of_words=False)


def _geom_masks(source: str) -> np.ndarray:
    paths = [f"splits/{source}_split_0.6_0.2_{index}.npz" for index in range(10)]
    return _parsed(formats.geom_gcn_splits, paths)["masks"]


def _parsed(parse: Callable[..., Arrays], paths: Sequence[str]) -> Arrays:
    addresses = [address_of(path) for path in paths]
    code = source_digest(Path(formats.__file__), Path(__file__).parents[1] / "graph.py")
    key = digest(parse.__name__, code, [checksums()[address] for address in addresses])
    return cached_arrays("datasets", key, lambda: parse(*map(fetch, addresses)))


def _dataset(name: str, arrays: Arrays, bag_of_words: bool = True, **masks: np.ndarray) -> Dataset:
    labels = arrays["labels"]
    return Dataset(
        name=name,
        graph=Graph(len(labels), arrays["arcs"]),
        features=formats.unpack_features(arrays),
        labels=labels,
        class_names=tuple(map(str, range(labels.max() + 1))),
        bag_of_words=bag_of_words,
        published=True,
        stored_splits={key: splits_from_masks(value, labels) for key, value in masks.items()},
    )
