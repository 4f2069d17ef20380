"""Small trainings, without the store."""

import numpy as np

from gnnsna.cli.compose import expand
from gnnsna.datasets.load import load_dataset
from gnnsna.experiment.setups import make_setup
from gnnsna.training.loop import Training
from gnnsna.training.members import Member
from gnnsna.training.results import results_of

SMALL = "recipe=paper dataset.nodes=150 dataset.degree=6 train.epochs=6"


def specs_of(overrides):
    return expand(f"{SMALL} {overrides}".split())


def start(specs, dataset=None, device="cpu", **options):
    setup = make_setup(specs[0], dataset or load_dataset(specs[0].dataset), device)
    return Training(setup, [Member(spec.seed, spec.loss) for spec in specs], **options)


def finish(training):
    while not training.finished:
        training.run_epoch()
    return dict(results_of(training))


def assert_same_history(first, second, **tolerance):
    assert first.keys() == second.keys()
    for name, (steps, values) in first.items():
        np.testing.assert_array_equal(steps, second[name][0])
        np.testing.assert_allclose(values, second[name][1], err_msg=name, **tolerance)
