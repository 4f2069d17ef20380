"""`dataset.feature_file`, in each of its forms."""

import json

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

SIZE = 12
X = sp.random_array((SIZE, 30), density=0.1, rng=0).toarray().round(2)
X[-1, -1] = 1
EDGES = "".join(f"{node} {(node + 1) % SIZE}\n" for node in range(SIZE))
LONG = pd.DataFrame({"node_id": X.nonzero()[0], "feature_id": X.nonzero()[1], "value": X[X > 0]})
LISTS = {node: np.flatnonzero(X[node]).tolist() for node in reversed(range(SIZE))}


def as_json(listing):
    return lambda path: path.write_text(json.dumps(listing))


@pytest.fixture
def read(own, tmp_path):
    def read(name, write, edges=EDGES, nodes=None, **settings):
        write(tmp_path / name)
        return own(edges, nodes, feature_file=str(tmp_path / name), **settings)

    return read


@pytest.mark.parametrize(
    ("name", "write", "expected"),
    [
        ("x.json", as_json(LISTS), X > 0),
        ("x.json", as_json({f"{node}.0": row * 2 for node, row in LISTS.items()}), X > 0),
        ("x.json", as_json({n: {f: X[n, f] for f in row} for n, row in LISTS.items()}), X),
        ("x.json", as_json(dict(enumerate(X.tolist()))), X),
        ("x.json", as_json(dict(enumerate((1 * (X > 0)).tolist()))), X > 0),
        ("x.csv", lambda path: LONG.to_csv(path), X),
        ("x.csv.gz", lambda path: LONG.iloc[:, ::-1].to_csv(path, sep=";", decimal=","), X),
        ("x.txt", lambda path: LONG.to_csv(path, sep=" ", header=False, index=False), X),
        ("x.csv", lambda path: LONG.drop(columns="value").to_csv(path, index=False), X > 0),
        ("x.parquet", LONG.to_parquet, X),
        ("x.npy", lambda path: np.save(path, X), X),
        ("x.npz", lambda path: sp.save_npz(path, sp.csc_matrix(X)), X),
        ("x.mtx", lambda path: scipy.io.mmwrite(path, sp.coo_array(X)), X),
    ],
)
def test_every_form_gives_the_same_sparse_matrix(name, write, expected, read):
    data = read(name, write)
    assert data.features.dtype == np.float32
    assert np.allclose(data.features.toarray(), expected)
    assert data.bag_of_words and not data.featureless


def test_named_features_follow_the_node_columns(read):
    nodes = "id,age\na,1\nb,3\n"
    words = as_json({"b": ["tea", "jam"], "a": ["tea"]})
    data = read("x.json", words, "source,target\na,b\n", nodes)
    assert data.feature_columns == ("age", "jam", "tea")
    assert data.features.tolist() == [[-1, 0, 1], [1, 1, 1]]
    assert not data.bag_of_words


def test_whose_row_is_whose(read, refusal):
    def rows(*files, **settings):
        return read("x.npy", lambda path: np.save(path, X), *files, **settings).features.toarray()

    backwards = "id\n" + "".join(f"{node}\n" for node in reversed(range(SIZE)))
    assert "dataset.feature_rows" in refusal(rows, EDGES, backwards)
    assert np.allclose(rows(EDGES, backwards, feature_rows="id"), X[::-1])
    assert np.allclose(rows(EDGES, backwards, feature_rows="order"), X)
    assert np.allclose(rows("source,target\n0,11\n"), X[[0, 11]])
    named = "source,target\n" + "".join(f"n{n},n{n + 1}\n" for n in range(SIZE - 1))
    assert "do not fit" in refusal(rows, named)


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("x.json", '{"0": [1], "0": [2]}', "twice"),
        ("x.json", '{"0": [1], "99": [2]}', "dataset.unknown_nodes=drop"),
        ("x.json", '{"0": [0.5], "1": [1, 2]}', "different lengths"),
        ("x.json", '{"0": [1, Infinity], "1": [2]}', "inf among"),
        ("x.json", '{"0": [1, null], "1": [2]}', "null"),
        ("x.json", '{"0": [[1]], "1": [[2]]}', "Cannot read"),
        ("x.json", "[[1], [2]]", "no object"),
        ("x.json", "[" * 100_000, "Cannot read"),
        ("x.csv", "id,feature,value\n0,1,2\n0,1,3\n", "two different values"),
        ("x.csv", "id,age,height\n0,31,170\n1,45,180\n", "dataset.nodes"),
        ("x.csv", "id,feature,value\n0,1,\n", "row 2"),
        ("x.npy", "text", "Cannot read"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_files(name, text, words, read, refusal):
    assert words in refusal(read, name, lambda path: path.write_text(text))


def test_a_listed_feature_can_be_ignored(read, refusal):
    data = read("x.json", as_json(LISTS), ignore=["feature_29"])
    assert np.array_equal(data.features.toarray(), (X > 0) * (np.arange(30) < 29))
    assert "has feature_30" in refusal(read, "x.json", as_json(LISTS), ignore=["feature_30"])
