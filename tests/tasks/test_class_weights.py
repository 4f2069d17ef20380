import pytest
import torch

from gnnsna.cli.compose import expand
from gnnsna.experiment.setups import setup_of


def weights(classes, setting):
    words = [f"dataset.classes={classes}", "dataset.nodes=41", f"task.class_weights={setting}"]
    (spec,) = expand([*words, "model=gcn"])
    return setup_of(spec, "cpu").task.class_weights


@pytest.mark.parametrize("classes", [2, 3])
def test_balanced_if_binary_weighs_two_classes_only(classes):
    found = weights(classes, "balanced_if_binary")
    assert torch.equal(found, weights(2, "balanced")) if classes == 2 else found is None
