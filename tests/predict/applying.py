"""Small graphs in files, and runs on them."""

import csv
from pathlib import Path

import numpy as np

from gnnsna.cli.compose import expand
from gnnsna.cli.main import dispatch
from gnnsna.experiment.options import RunOptions
from gnnsna.experiment.runner import run

FAST = ["model=gcn", "recipe=paper", "train.epochs=8", "measures.scopes=[]"]
TEAMS = ["red", "=blue()", "grün"]
FEATURES = "dataset.features=[age,city]"


def graph(nodes=600, seed=0):
    """Columns of a node table, and edges [E, 2] as row numbers."""
    rng = np.random.default_rng(seed)
    team = rng.integers(3, size=nodes)
    table = {
        "id": np.array(["@first", *(f"u{seed}_{row}" for row in range(1, nodes))]),
        "age": (30 + 4 * team + rng.normal(size=nodes) * 4).round(2),
        "city": np.array(["Rome", "Oslo", "Lima"])[(team + (rng.random(nodes) < 0.4)) % 3],
        "team": np.array(TEAMS)[team],
        "pay": np.exp(team + rng.normal(size=nodes) / 2).round(3),
        "sings": (team + rng.normal(size=nodes) > 1).astype(int),
        "runs": (team + rng.normal(size=nodes) < 1).astype(int),
    }
    edges = rng.integers(nodes, size=(6 * nodes, 2))
    is_kept = (team[edges[:, 0]] == team[edges[:, 1]]) | (rng.random(len(edges)) < 0.25)
    return table, edges[is_kept & (edges[:, 0] != edges[:, 1])]


def write_rows(path, rows):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def write(prefix, table, edges, shuffle=False):
    """The dataset settings that name the two files."""
    rows, pairs = list(zip(*table.values(), strict=True)), table["id"][edges]
    if shuffle:
        rng = np.random.default_rng(1)
        rows = [rows[place] for place in rng.permutation(len(rows))]
        pairs = rng.permuted(rng.permutation(pairs), axis=1)
    write_rows(f"{prefix}nodes.csv", [list(table), *rows])
    write_rows(f"{prefix}edges.csv", [["source", "target"], *pairs])
    return [f"dataset.edges={prefix}edges.csv", f"dataset.nodes={prefix}nodes.csv"]


def train(*words, keep="best", output_dir="outputs"):
    """The folders of the runs."""
    options = RunOptions(output_dir=output_dir, workers=1, keep=keep, device="cpu")
    outcome = run(expand([*FAST, *words]), options, quiet=True)
    assert not outcome.failures
    return [Path(output_dir, "runs", each.id) for each in outcome.runs]


def read(path):
    with Path(path).open(newline="", encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    return dict(zip(header, map(np.array, zip(*rows, strict=True)), strict=True))


def predict(*words):
    assert dispatch(["predict", *map(str, words), "--to", "out.csv", "device=cpu"]) == 0
    return read("out.csv")


def refusal(capsys, *words):
    capsys.readouterr()
    assert dispatch(["predict", *map(str, words)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    return line


def assert_same(first, second):
    assert list(first) == list(second)
    for name, cells in first.items():
        try:
            numbers = cells.astype(float)
        except ValueError:
            np.testing.assert_array_equal(cells, second[name])
        else:
            np.testing.assert_allclose(numbers, second[name].astype(float), rtol=1e-4, atol=1e-5)
