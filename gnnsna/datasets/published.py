"""Published datasets: which files each is made of. Parsed once, then read from the cache."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from gnnsna.datasets import formats
from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.download import address_of, checksums, fetch
from gnnsna.datasets.loader import Loader
from gnnsna.datasets.splits import splits_from_masks
from gnnsna.graph import Graph
from gnnsna.support.cache import Arrays, cached_arrays, digest, source_digest


@Loader
def planetoid(source: str) -> Dataset:
    """A citation graph, with its public split and Geom-GCN's: cora, citeseer or pubmed."""
    paths = [f"data/ind.{source}.{part}" for part in formats.PLANETOID_FILES]
    arrays = _parsed(formats.planetoid, paths)
    return _dataset(source, arrays, public=arrays["masks"], geom=_geom_masks(source))


@Loader
def geom_gcn(source: str) -> Dataset:
    """A graph of Geom-GCN's with its ten splits. `source` is its folder, such as texas or film."""
    paths = [f"new_data/{source}/out1_{part}.txt" for part in ("graph_edges", "node_feature_label")]
    return _dataset(source, _parsed(formats.geom_gcn, paths), geom=_geom_masks(source))


@Loader
def heterophilous(source: str, bag_of_words: bool = True) -> Dataset:
    """A graph of Platonov et al. (2023) with its ten splits. `source` is its file's stem.

    `bag_of_words` says whether its features are word counts, which may be row-normalised.
    """
    arrays = _parsed(formats.heterophilous, [f"data/{source}.npz"])
    return _dataset(source, arrays, bag_of_words, public=arrays["masks"])


@Loader
def airports(source: str) -> Dataset:
    """An airport graph of struc2vec's, with one-hot features. `source` is the region: usa."""
    paths = [f"graph/{source}-airports.edgelist", f"graph/labels-{source}-airports.txt"]
    return _dataset(source, _parsed(formats.airports, paths), bag_of_words=False)


@Loader
def twitch(source: str) -> Dataset:
    """A Twitch graph of MUSAE's, labelled by mature language. `source` is the language: PTBR."""
    paths = [f"edges/{source}_edges.csv", f"features/{source}.json", f"target/{source}_target.csv"]
    return _dataset(source, _parsed(formats.twitch, paths), bag_of_words=False)


@Loader
def facebook() -> Dataset:
    """MUSAE's Facebook pages, with the words of their descriptions, labelled by their type."""
    paths = ["edges/facebook_edges.csv", "features/facebook.json", "target/facebook_target.csv"]
    return _dataset("facebook", _parsed(formats.facebook, paths))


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
        class_names=tuple(map(str, arrays.get("class_names", range(labels.max() + 1)))),
        bag_of_words=bag_of_words,
        published=True,
        stored_splits={key: splits_from_masks(value, labels) for key, value in masks.items()},
    )
