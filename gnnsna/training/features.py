"""From a dataset's features to what a model is given, in training and in prediction alike."""

from gnnsna.datasets.dataset import Dataset
from gnnsna.datasets.structure import ModelFeatures, Scaling, with_structure
from gnnsna.graph import Graph
from gnnsna.models.inputs import in_faster_form, row_normalized


def model_features(
    dataset: Dataset,
    graph: Graph,
    row_normalize: bool,
    structure: object,
    scaling: Scaling | None = None,
) -> ModelFeatures:
    """Features [N, F], and how their structural columns were scaled.

    Args:
        graph: The edges that the structural columns describe.
        row_normalize: `train.row_normalize`, which acts on a bag of words alone.
        structure: `dataset.structure`.
        scaling: A training run's. None fits one to `graph`.
    """
    features = dataset.features
    if row_normalize and dataset.bag_of_words:
        features = row_normalized(features)
    features, scaling = with_structure(dataset, graph, structure, features, scaling)
    return ModelFeatures(in_faster_form(features), scaling)
