"""Reading another graph through the encoding that was fitted on the first."""

import json

import numpy as np
import pytest

from gnnsna.datasets.encoding import Encoding
from gnnsna.datasets.load import load_data, load_dataset
from gnnsna.datasets.own import features

EDGES = "source,target\na,b\nb,c\nc,d\nd,e\ne,f\n"
NODES = "id,age,city,team\na,1,Rome,x\nb,2,Oslo,y\nc,3,Rome,x\nd,4,Oslo,y\ne,,Rome,x\nf,10,,y\n"
WORDS = {"a": [0, 3], "b": [1], "c": [3], "d": [], "e": [0], "f": [1, 3]}


def dense(data):
    return data.features if isinstance(data.features, np.ndarray) else data.features.toarray()


def by_id(data):
    return dict(zip(data.node_ids.tolist(), dense(data).tolist(), strict=True))


def reversed_rows(text):
    header, *rows = text.splitlines()
    return "\n".join([header, *reversed(rows)]) + "\n"


def stored(data):
    return Encoding.from_dict(json.loads(json.dumps(data.encoding.to_dict(), sort_keys=True)))


@pytest.fixture
def read(config, tmp_path):
    def read(edges=EDGES, nodes=NODES, words=None, like=None, **settings):
        files = {"edges": edges, "nodes": nodes, "feature_file": words and json.dumps(words)}
        for key, text in files.items():
            if text:
                settings[key] = tmp_path / f"{key}.{'json' if key == 'feature_file' else 'csv'}"
                settings[key].write_text(text)
        return load_dataset(
            config("csv") | {"label": nodes and "team"} | settings, like and stored(like)
        )

    return read


@pytest.mark.parametrize("scaling", ["auto", "standardize", "bag_of_words", "none"])
def test_its_own_graph_comes_out_the_same_in_any_order(scaling, read):
    first = read(words=WORDS, scaling=scaling)
    assert read(words=WORDS, like=first).digest == first.digest
    shuffled = read(reversed_rows(EDGES), reversed_rows(NODES), WORDS, first)
    assert by_id(shuffled) == by_id(first)


def test_another_graph_gets_the_first_ones_scaling_and_columns(read):
    first = read(words=WORDS)
    names = ["age", "city=Oslo", "city=Rome", *(f"feature {i}" for i in range(4))]
    assert first.encoding.feature_names == names
    nodes = "City,extra,id,AGE\nROME,1,p,14\nBern,2,q,\n"
    other = read("source,target\np,q\n", nodes, {"p": [1, 2, 9], "q": [9]}, first, ignore=["gone"])
    age = (14 - 4) / np.std([1, 2, 3, 4, 10])
    assert np.allclose(dense(other), [[age, 0, 1, 0, 1, 0, 0], [0] * 7])
    notes = "\n".join(other.notes)
    assert "1 categories (Bern) were unseen" in notes
    assert "2 features were unseen in training, and their 3 values" in notes


def test_what_is_missing_is_refused_by_name(read, refusal):
    first = read(words=WORDS)
    assert "column city" in refusal(read, nodes=NODES.replace("city", "x"), words=WORDS, like=first)
    assert "column age, city" in refusal(read, nodes=None, words=WORDS, like=first)
    assert "dataset.feature_file" in refusal(read, like=first)
    assert "none of the features" in refusal(read, words={"a": ["word"]}, like=first)
    assert "damaged" in refusal(Encoding.from_dict, {"numeric": []})


@pytest.mark.parametrize("most_one_hot", [2, 100])
def test_ids_as_features_hold_only_on_their_graph(most_one_hot, read, refusal, monkeypatch):
    monkeypatch.setattr(features, "ONE_HOT_NODES", most_one_hot)
    first = read(features=[], structure=False)
    assert first.featureless
    assert by_id(read(nodes=reversed_rows(NODES), like=first)) == by_id(first)
    assert "other edges" in refusal(read, EDGES.replace("e,f", "a,f"), like=first)
    assert "other nodes" in refusal(read, EDGES.replace("e,f", "e,g"), None, like=first)
    assert read(EDGES.replace("e,f", "e,g"), None, like=read(features=[])).featureless


def test_arrays_in_python(read, refusal):
    import torch
    from torch_geometric.data import Data

    x, arcs = np.random.default_rng(0).normal(5, 2, (6, 2)), np.array([[0, 1], [1, 2]])
    first = load_data({"edge_index": arcs, "x": x})
    other = load_data(Data(torch.tensor(x[:3]), torch.tensor(arcs)), stored(first))
    assert np.allclose(other.features, ((x - x.mean(0)) / x.std(0))[:3])
    assert "trained on 2" in refusal(load_data, {"edge_index": arcs, "x": x[:, :1]}, stored(first))

    table = read()
    named = Data(
        edge_index=torch.tensor(arcs), age=torch.arange(1, 4), city=["Rome", "Oslo", "Rome"]
    )
    assert np.array_equal(dense(load_data(named, stored(table))), dense(table)[:3])
    assert "column age, city" in refusal(load_data, {"edge_index": arcs, "x": x}, stored(table))


def test_built_in_features_are_taken_as_they_are(config, refusal):
    first = load_dataset(config("sbm"))
    other = config("sbm") | {"seed": 1}
    assert load_dataset(other, stored(first)).digest == load_dataset(other).digest
    club = load_dataset(config("karate"))
    assert load_dataset(config("karate"), stored(club)).digest == club.digest
    assert "other nodes" in refusal(load_dataset, other, stored(club))
