"""Columns that would mislead a model are no features by default."""

import networkx as nx
import numpy as np
import pytest

from gnnsna.datasets.giveaways import training_warnings

RNG = np.random.default_rng(0)
SIZE = 120
TEAM = np.arange(SIZE) % 3
NOISE = RNG.normal(size=SIZE).round(4)
DISTINCT = RNG.choice(90_000, SIZE, replace=False)
PARTS = np.repeat(["train", "val", "test"], SIZE // 3)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("facebook_id", DISTINCT, "an identifier"),
        ("userId", DISTINCT, "an identifier"),
        ("userid", DISTINCT, "an identifier"),
        ("Account No.", DISTINCT, "an identifier"),
        ("ref", 55_000_000 + DISTINCT, "an identifier"),
        ("line", np.arange(SIZE) + 1, "an identifier"),
        ("team_code", 7 * (TEAM + 1) % 5, "a copy of the label"),
        ("colour", np.array(["red", "tan", "blue"])[TEAM], "a copy of the label"),
        ("some", np.where(NOISE > 0, TEAM.astype(str), ""), "a copy of the label"),
        ("color", np.array(["#ff0000", "#00ff00"])[(NOISE > 0) * 1], "for drawing"),
    ],
)
def test_left_out_in_one_line_unless_named(name, values, reason, ring):
    columns = {"label": TEAM, "noise": NOISE, name: values}
    data = ring(columns)
    assert set(data.feature_columns) == {"noise"}
    assert f"not used, being {reason} (dataset.features overrides this): {name}" in data.notes
    assert name in ring(columns, features=[name]).feature_columns


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("followers", DISTINCT),
        ("number_of_posts", DISTINCT),
        ("amount_paid", DISTINCT),
        ("created", 1_600_000_000 + DISTINCT),
        ("group_id", DISTINCT % 5),
        ("score", TEAM + NOISE / 100),
        ("guess", np.where(np.arange(SIZE) % 10, TEAM, (TEAM + 1) % 3)),
    ],
)
def test_what_describes_or_merely_predicts_stays(name, values, ring):
    data = ring({"label": TEAM, name: values})
    assert (data.feature_columns, data.refused_splits) == ((name,), {})


def test_a_measurement_in_other_units_is_a_copy(ring):
    columns = {"label": NOISE, "cm": 100 * NOISE, "log": -np.exp(NOISE), "square": NOISE**2}
    assert ring(columns).feature_columns == ("square",)


@pytest.mark.parametrize("changed", ["test", "val"])
def test_held_out_labels_decide_neither_features_nor_warnings(changed, ring):
    columns = {"split": PARTS, "copy": TEAM + 5, "score": TEAM + NOISE / 100}
    other = np.where(changed == PARTS, RNG.integers(3, size=SIZE), TEAM)
    for data in (ring(columns | {"label": TEAM}), ring(columns | {"label": other})):
        assert data.feature_columns == ("score",)
        assert [line[:31] for line in training_warnings(data, 0)] == [
            "score alone gives away the labe"
        ]


def test_a_split_whose_held_out_labels_kept_a_column_is_refused(ring, refusal):
    data = ring({"label": TEAM, "copy": np.r_[1, TEAM[1:]]})
    assert data.feature_columns == ("copy",)
    sees_the_exception = [0 in split.train for split in data.splits]
    assert data.split(sees_the_exception.index(True))
    assert "dataset.ignore" in refusal(data.split, sees_the_exception.index(False))


def test_gephis_drawing_is_no_feature_but_coordinates_alone_are(load, tmp_path):
    def features(*names):
        graph = nx.cycle_graph(SIZE)
        for name in names:
            nx.set_node_attributes(graph, dict(enumerate(RNG.random(SIZE).tolist())), name)
        nx.write_graphml(graph, tmp_path / "drawn.graphml")
        return load("csv", edges=str(tmp_path / "drawn.graphml")).feature_columns

    assert features("age", "r", "g", "b", "x", "y", "size") == ("age",)
    assert features("x", "y") == ("x", "y")


def test_spellings_of_one_category_are_one_feature(ring):
    data = ring({"city": ["Paris", "PARIS", "Paris.", "Sa\u0303o", "S\u00e3o"] * 2})
    assert data.encoding.feature_names == ["city=Paris", "city=S\u00e3o"]
