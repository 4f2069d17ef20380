"""Every score equals scikit-learn's, ties included."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn import metrics

from gnnsna.cli.recipes import choices, read_named
from gnnsna.scores.base import Predicts
from gnnsna.scores.numbers import LogR2
from gnnsna.scores.scale import Scale
from gnnsna.support.imports import locate

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # scikit-learn's, on absent classes
SCORES = {name: locate(read_named("score", name)["_target_"])() for name in choices("score")}
SEEDS, SIZES, WIDTHS = st.integers(0, 10**6), st.integers(2, 40), st.integers(2, 5)


def assert_all_equal(kind, predictions, truth, expected):
    ours = {name: s(predictions, truth) for name, s in SCORES.items() if kind in s.judges}
    assert ours == pytest.approx(expected, nan_ok=True)
    for name, value in ours.items():
        assert np.isnan(value) or SCORES[name].scale.low <= value <= SCORES[name].scale.high + 1e-12


def rankings(truth, confidence):
    """scikit-learn's mean over the columns that have both positives and negatives."""
    both = [k for k in range(truth.shape[1]) if len(set(truth[:, k])) == 2]
    scorers = {"auc": metrics.roc_auc_score, "average_precision": metrics.average_precision_score}
    return {
        name: np.mean([scorer(truth[:, k], confidence[:, k]) for k in both]) if both else np.nan
        for name, scorer in scorers.items()
    }


def decisions(truth, guess, labels):
    options = {"labels": labels, "zero_division": 0}
    return {
        "accuracy": metrics.accuracy_score(truth, guess),
        "precision": metrics.precision_score(truth, guess, average="macro", **options),
        "recall": metrics.recall_score(truth, guess, average="macro", **options),
        "weighted_f1": metrics.f1_score(truth, guess, average="weighted", **options),
        "macro_f1": metrics.f1_score(truth, guess, average="macro", zero_division=0),
    }


@given(SEEDS, SIZES, WIDTHS)
def test_scores_of_classes(seed, size, classes):
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=size)
    logits = rng.normal(size=(8, classes)).astype(np.float32)[rng.integers(8, size=size)]
    one_hot, shares = np.eye(classes)[truth], softmax(logits.astype(float), 1)
    ranked = slice(1, 2) if classes == 2 else slice(None)
    expected = decisions(truth, logits.argmax(1), range(classes))
    expected |= rankings(one_hot[:, ranked], shares[:, ranked])
    expected["balanced_accuracy"] = metrics.balanced_accuracy_score(truth, logits.argmax(1))
    assert_all_equal(Predicts.CLASSES, logits, truth, expected)
    if classes > 2 and one_hot.any(0).all():
        one_against_rest = metrics.roc_auc_score(truth, shares, multi_class="ovr")
        assert SCORES["auc"](logits, truth) == pytest.approx(one_against_rest)


@given(SEEDS, SIZES, WIDTHS)
def test_scores_of_labels_and_links(seed, size, labels):
    rng = np.random.default_rng(seed)
    truth = (rng.random((size, labels)) < 0.3).astype(float)
    logits = rng.normal(size=(size, labels)).round(1)
    expected = decisions(truth, logits > 0, None) | rankings(truth, logits)
    assert_all_equal(Predicts.LABELS, logits, truth, expected)
    truth, logits = truth[:, :1], logits[:, :1]
    expected = {"accuracy": metrics.accuracy_score(truth, logits > 0)} | rankings(truth, logits)
    assert_all_equal(Predicts.LINKS, logits, truth, expected)


@given(SEEDS, SIZES, st.integers(1, 3))
def test_scores_of_numbers(seed, size, columns):
    rng = np.random.default_rng(seed)
    truth, guess = rng.integers(1, 4, (2, size, columns)) * 10.0 ** np.arange(columns)
    expected = {
        "r2": metrics.r2_score(truth, guess),
        "rmse": metrics.root_mean_squared_error(truth, guess),
        "mae": metrics.mean_absolute_error(truth, guess),
    }
    assert_all_equal(Predicts.NUMBERS, guess, truth, expected)
    if np.ptp(truth, axis=0).all():
        of_logarithms = metrics.r2_score(np.log(truth), np.log(guess))
        assert LogR2(np.log)(guess, truth) == pytest.approx(of_logarithms)


def test_confident_predictions_still_rank():
    logits = np.array([[0, 200], [0, 300], [0, 100]], np.float32)  # each has probability 1
    assert SCORES["auc"](logits, np.array([1, 1, 0])) == 1


def test_a_file_is_named_as_its_score_and_a_scale_shows_its_units():
    assert [score.name for score in SCORES.values()] == list(SCORES)
    assert Scale("share").show(0.8567) == "85.7"
    assert [SCORES["rmse"].scale.show(v) for v in (0.123456, 45678.9)] == ["0.1235", "45,679"]
