"""The task that a run's settings ask for."""

import torch

from gnnsna.datasets.dataset import Dataset
from gnnsna.tasks.base import Task
from gnnsna.tasks.link import LinkPrediction
from gnnsna.tasks.node import NodeClassification, ProbedEmbedding


def build_task(
    name: str, unsupervised: bool, dataset: Dataset, split: int, device: torch.device
) -> Task:
    if name == "link":
        return LinkPrediction(dataset, split, device)
    return (ProbedEmbedding if unsupervised else NodeClassification)(dataset, split, device)
