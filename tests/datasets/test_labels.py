"""A label is offered as classes, as numbers, as both or as neither."""

import numpy as np
import pytest

RNG = np.random.default_rng(0)


@pytest.fixture(params=["table", "arrays"])
def labelled(request, ring, load, tmp_path):
    """A ring with the numbers `y` [N] or [N, T] as its label, read from either kind of file."""

    def from_table(y):
        columns = {f"y{index}": column for index, column in enumerate(np.atleast_2d(y.T))}
        return ring(columns, label=list(columns))

    def from_arrays(y):
        nodes = np.arange(len(y))
        np.savez(tmp_path / "ring.npz", edge_index=[nodes, np.roll(nodes, 1)], y=y)
        return load("csv", edges=str(tmp_path / "ring.npz"))

    return from_table if request.param == "table" else from_arrays


@pytest.mark.parametrize(
    ("y", "task"),
    [
        (RNG.normal(size=200), "regression"),
        (RNG.normal(size=200).round(1), "regression"),
        (RNG.lognormal(3, 1.2, 900).round(), "regression"),
        (RNG.integers(18, 70, 400), "regression"),
        (RNG.integers(-20, 20, 400), "regression"),
        (RNG.normal(size=(50, 2)), "regression"),
        (RNG.integers(2, size=(50, 3)), "multilabel"),
    ],
)
def test_numbers_that_are_no_classes_name_their_task(y, task, labelled, refusal):
    y = y.astype(float)
    y[3] = np.nan
    data = labelled(y)
    assert np.array_equal(data.require_values(), y.reshape(len(y), -1), equal_nan=True)
    assert (data.class_names, set(data.labels)) == ((), {-1})
    assert f"task={task}" in refusal(data.require_classes)
    parts = list(vars(data.split(0)).values())
    assert sorted(np.concatenate(parts)) == [node for node in range(len(y)) if node != 3]
    y[0] = 1 - y[0]
    assert labelled(y).digest != data.digest


@pytest.mark.parametrize(
    "y", [np.arange(400) % 40, 1111 * (np.arange(300) % 30), np.arange(60) % 3 / 2]
)
def test_numbered_classes_are_numbers_too(y, labelled):
    data = labelled(y)
    assert np.array_equal(np.array(data.class_names, float)[data.require_classes()], y)
    assert np.array_equal(data.values[:, 0], y)


def test_a_single_class_is_refused_only_as_classes(labelled, refusal):
    assert "single class '1'" in refusal(labelled(np.ones(20)).require_classes)


def test_booleans_are_numbers_and_words_are_not(ring, refusal):
    assert ring({"label": [True, False] * 5}).values[:2, 0].tolist() == [1, 0]
    assert "row 2 (and 9 more): 'red'" in refusal(
        ring({"label": ["red", "tan"] * 5}).require_values
    )


@pytest.mark.parametrize(
    ("label", "words"),
    [
        (list("abcdefghij"), "holds names"),
        ([*range(9), "n.a."], "'n.a.' in column label is not a number"),
        (["a", "b", *[""] * 8], "too few to split"),
        ([""] * 10, "no labelled nodes"),
        (['"1,000"', "1000"] * 5, "dataset.decimal"),
    ],
)
def test_an_unusable_label_stops_only_the_tasks_that_need_it(label, words, ring, refusal):
    assert words in refusal(ring({"label": label}).split, 0)


@pytest.mark.parametrize(
    ("label", "settings", "classes"),
    [
        (["1", '"1,000"', '"10,000"'], {}, ("1", "1,000", "10,000")),
        (["1", '"1,000"', "1000"], {"decimal": "point"}, ("1", "1000")),
        (["1", '"1,000"', '"2,0"'], {"decimal": "comma"}, ("1", "2")),
        (["1", "2", "999"], {"unlabelled": [999.0]}, ("1", "2")),
        (["1.0", "2.0", "999.0"], {"unlabelled": [999]}, ("1", "2")),
        (["a", "b", "UNKNOWN"], {"unlabelled": ["unknown"]}, ("a", "b")),
        (["Paris", "PARIS", "Zoe\u0308", "Zo\u00eb"], {}, ("Paris", "Zo\u00eb")),
        (["1.1", "1.10", "1.2"], {"categorical": ["label"]}, ("1.1", "1.10", "1.2")),
        (["007", "7", "7.0"], {}, ("007", "7")),
        (["1", "1.000", "2"], {}, ("1", "1.000", "2")),
        (["1.000", "2.000", "9.000"], {"unlabelled": [9]}, ("1", "2")),
        (range(30, 60), {"categorical": ["label"]}, tuple(map(str, range(30, 60)))),
    ],
)
def test_spellings(label, settings, classes, ring):
    assert ring({"label": list(label) * 5}, **settings).class_names == classes
