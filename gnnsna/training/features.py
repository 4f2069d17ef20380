"""From a dataset's features to what a model is given, in training and in prediction alike."""

import numpy as np

from gnnsna.datasets.collection import GraphCollection
from gnnsna.datasets.dataset import Dataset, Features
from gnnsna.datasets.structure import COLUMNS, ModelFeatures, Scaling, with_structure
from gnnsna.graph import Graph
from gnnsna.models.inputs import dense, in_faster_form, row_normalized


def model_features(
    dataset: Dataset,
    graph: Graph,
    row_normalize: bool,
    structure: object,
    scaling: Scaling | None = None,
    scaled_on: np.ndarray | None = None,
) -> ModelFeatures:
    """Features [N, F], and how they were scaled: the structural ones, or of many graphs all.

    Args:
        graph: The edges that the structural columns describe.
        row_normalize: `train.row_normalize`, which acts on a bag of words alone.
        structure: `dataset.structure`.
        scaling: A training run's. None fits one to `graph`.
        scaled_on: Of many graphs, the nodes to fit it on. None is all.
    """
    features = dataset.features
    if row_normalize and dataset.bag_of_words:
        features = row_normalized(features)
    if isinstance(dataset, GraphCollection):
        return _of_many_graphs(dataset, graph, features, structure, scaling, scaled_on)
    features, scaling = with_structure(dataset, graph, structure, features, scaling)
    return ModelFeatures(in_faster_form(features), scaling)


def _of_many_graphs(
    dataset: GraphCollection,
    graph: Graph,
    features: Features,
    structure: object,
    scaling: Scaling | None,
    scaled_on: np.ndarray | None,
) -> ModelFeatures:
    """Dense, since every step takes other rows. Columns of 0 and 1 stay as they are."""
    unscaled = Scaling(np.zeros(len(COLUMNS)), np.ones(len(COLUMNS)))
    values, has_structure = with_structure(dataset, graph, structure, features, unscaled)
    values = dense(values).astype(np.float32)
    if scaling is None:
        seen = values if scaled_on is None else values[scaled_on]
        is_scaled = dataset.standardize & ((seen != 0) & (seen != 1)).any(0)
        is_scaled[-len(COLUMNS) :] |= bool(has_structure)
        fitted = Scaling.fitted_to(seen)
        scaling = Scaling(fitted.means * is_scaled, np.where(is_scaled, fitted.scales, 1))
    values -= scaling.means.astype(np.float32)
    values /= scaling.scales.astype(np.float32)
    return ModelFeatures(values, scaling)
