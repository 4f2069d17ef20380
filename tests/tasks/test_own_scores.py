"""A score that no constant prediction has, as a correlation."""

import math

import numpy as np
import pytest

import gnnsna
from gnnsna.errors import InputError
from gnnsna.scores.base import Predicts, Score
from gnnsna.scores.scale import Scale


class Correlation(Score):
    name = "correlation"
    scale = Scale("correlation", low=-1, percent=False)
    judges = (Predicts.CLASSES,)

    def __call__(self, predictions, truth):
        return np.corrcoef(predictions.argmax(1), truth)[0, 1]


class Undefined(Correlation):
    def __call__(self, predictions, truth):
        return math.nan


def train(folder, score):
    (folder / "own.yaml").write_text(f"_target_: {__name__}.{score}")
    words = [f"train.score={folder}/own.yaml", "model=gcn", "dataset.nodes=90", "train.epochs=10"]
    return gnnsna.run(*words, "workers=1", "mlflow=false", f"output_dir={folder}/out")


def test_it_can_choose_the_epoch(tmp_path):
    assert train(tmp_path, "Correlation")["val_correlation"].item() > 0


def test_a_score_that_no_prediction_has_is_refused(tmp_path):
    with pytest.raises(InputError, match="undefined on the validation part"):
        train(tmp_path, "Undefined")
