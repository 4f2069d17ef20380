"""Small trainings, without the store."""

import numpy as np
import torch

from gnnsna.cli.compose import expand
from gnnsna.datasets.load import load_dataset
from gnnsna.training.loop import Training
from gnnsna.training.members import Member
from gnnsna.training.problem import Problem
from gnnsna.training.results import results_of

SMALL = "dataset.nodes=150 dataset.degree=6 train.epochs=6"


def specs_of(overrides):
    return expand(f"{SMALL} {overrides}".split())


def start(specs, dataset=None, device="cpu", **options):
    s = specs[0]
    dataset = dataset or load_dataset(s.dataset)
    problem = Problem(
        dataset, s.task["name"], s.split, s.model, s.loss, s.train, s.measures, torch.device(device)
    )
    return Training(problem, [Member(spec.seed, spec.loss) for spec in specs], **options)


def finish(training):
    while not training.finished:
        training.run_epoch()
    return dict(results_of(training))


def assert_same_history(first, second, **tolerance):
    assert first.keys() == second.keys()
    for name, (steps, values) in first.items():
        np.testing.assert_array_equal(steps, second[name][0])
        np.testing.assert_allclose(values, second[name][1], err_msg=name, **tolerance)
