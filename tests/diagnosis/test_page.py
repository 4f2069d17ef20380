"""`gnnsna analyze RUN`, on a small graph with awkward names."""

import json
import re
import shlex
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from browser import assert_fits, needs_chromium

import gnnsna
from gnnsna.cli.compose import read_command
from gnnsna.cli.main import dispatch
from gnnsna.diagnosis import pictures
from gnnsna.diagnosis.examination import examine
from gnnsna.diagnosis.findings import findings_of
from gnnsna.figures import graphs, panels

COUNT = 150
CLASSES = np.array(["<script>x</script>", "$\\frac$ & {{ 7*7 }}", "=" + "long" * 60])
IDS = np.array([f"<i>{k}" for k in range(COUNT)])
GRAPH = nx.planted_partition_graph(3, COUNT // 3, 0.12, 0.02, seed=0)
CSV = "dataset=csv dataset.edges=edges.csv dataset.nodes=nodes.csv dataset.features=[a,b,c]"
QUICK = "train.epochs=12 measures.scopes=[] workers=1 mlflow=false"
OWN_MODEL = """
import torch
from torch_geometric.nn import GCNConv

class Net(torch.nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.first, self.second = GCNConv(in_channels, 5), GCNConv(5, 6)
        self.head = torch.nn.Linear(6, out_channels)

    def forward(self, x, edge_index):
        return self.head(self.second(self.first(x, edge_index).relu(), edge_index))
"""


@pytest.fixture(autouse=True)
def nodes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng, classes = np.random.default_rng(0), np.arange(COUNT) // 50
    frame = pd.DataFrame(rng.normal(size=(COUNT, 3)) + np.eye(3)[classes], columns=list("abc"))
    frame = frame.assign(id=IDS, label=CLASSES[classes], amount=np.exp(classes + frame.a / 2))
    frame = frame.assign(p=(classes > 0) * 1, q=(frame.b > 0) * 1)
    frame["split"] = np.array(["train", "val", "test"])[np.arange(COUNT) % 3]
    frame.to_csv("nodes.csv", index=False)
    edges = pd.DataFrame(IDS[np.array(GRAPH.edges)], columns=["source", "target"])
    edges.to_csv("edges.csv", index=False)
    return frame


@pytest.fixture
def unrendered(monkeypatch):
    """Figures are built, but not turned into pixels, which takes most of a page's time."""
    for module in (panels, graphs):
        monkeypatch.setattr(module, "as_address", lambda *_, **__: "")


def last_of_each(overrides):
    return list({word.partition("=")[0]: word for word in overrides}.values())


def trained(words, folder, data=CSV):
    gnnsna.run(*last_of_each(f"{data} {QUICK} {words} output_dir={folder}".split()), quiet=True)
    (run,) = (folder / "runs").iterdir()
    return run


def analyzed(run, *options):
    out = run.parents[1] / "analysis"
    assert dispatch(["analyze", str(run), "--out", str(out), *options]) == 0
    return out


@needs_chromium
def test_the_page_fits_and_users_text_stays_text(tmp_path):
    words = "model=resgcn measures.scopes=[graph,val] measures.every=5 measures.extra=[cka]"
    run = trained(words, tmp_path / "o")
    text = assert_fits(analyzed(run) / "analysis.html", tmp_path)
    assert CLASSES[0] in text and CLASSES[1] in text and re.search(r"<i>\d+", text)
    assert text.index("Validation accuracy") < text.index("Through training")


def test_tables_agree_with_independent_counts(tmp_path, nodes, unrendered):
    run = trained("model=resgcn", tmp_path / "o")
    out, saved = analyzed(run), pd.read_csv(run / "nodes.csv")
    is_val = (nodes.split == "val").to_numpy()
    errors = pd.read_csv(out / "errors.csv", dtype={"community": str})
    assert errors.id.tolist() == IDS[is_val].tolist()
    assert errors.error.tolist() == (saved.label != saved.predicted)[is_val].tolist()
    communities = pd.read_csv(next(out.glob("epoch_*.csv"))).reference_community
    for node, row in zip(np.flatnonzero(is_val), errors.itertuples(), strict=True):
        bounds = [int(word) for word in row.degree.split(" to ")]
        assert bounds[0] <= GRAPH.degree[node] <= bounds[-1]
        assert row.community in (str(communities[node]), "smaller ones")
        same = [
            nodes.label[v] == nodes.label[node] for v in GRAPH[node] if nodes.split[v] != "test"
        ]
        expected = "mostly agree" if 2 * sum(same) >= len(same) else "mostly differ"
        expected = "all agree" if all(same) else expected if any(same) else "all differ"
        assert row.agreement == (expected if same else "none is labelled")

    table, edges = pd.read_csv(out / "layers.csv"), np.array(GRAPH.edges).T
    for row, z in zip(table.itertuples(), gnnsna.load(run).layers(), strict=True):
        shares = np.linalg.svdvals(z.astype(float)) / np.linalg.svdvals(z.astype(float)).sum()
        units = z / np.linalg.norm(z, axis=1, keepdims=True)
        assert row.effective_rank == pytest.approx(np.prod(shares**-shares), rel=1e-4)
        assert row.dirichlet_energy == pytest.approx(
            np.square(z[edges[0]] - z[edges[1]]).sum() / COUNT, rel=1e-4
        )
        assert row.pair_distance == pytest.approx(1 - (units @ units.T).mean(), abs=1e-5)
        assert row.clustering == pytest.approx(gnnsna.measure(edges, z).clustering)
    assert len(table) == 3


@pytest.mark.parametrize(
    "task",
    ["", "task=regression dataset.label=amount", "task=multilabel dataset.label=[p,q]"],
)
def test_test_labels_change_nothing(task, tmp_path, nodes, unrendered, monkeypatch):
    monkeypatch.setattr(pictures.GraphPictures, "image", lambda _, colours, *__: "".join(colours))
    seen, is_test, labels = [], nodes.split == "test", ["label", "amount", "p", "q"]
    for name in ("first", "second"):
        run = trained(f"model=gcn {task}", tmp_path / name)
        files = analyzed(run).iterdir()
        texts = {file.name: file.read_text("utf-8").replace(run.name, "") for file in files}
        seen.append([texts[name] for name in ("analysis.html", "findings.json", "errors.csv")])
        for label in labels:
            nodes.loc[is_test, label] = nodes[label][is_test].to_numpy()[::-1]
        nodes.to_csv("nodes.csv", index=False)
    assert seen[0] == seen[1] and "By community" in seen[0][0]
    scores = [gnnsna.results(tmp_path / name).filter(like="test_") for name in ("first", "second")]
    assert not scores[0].equals(scores[1])


def test_links_are_judged_on_the_graph_of_training(tmp_path, unrendered):
    run = trained("model=gcn task=link", tmp_path / "o")
    seen = nx.Graph(np.load(run / "arcs.npy").T.tolist())
    seen.add_nodes_from(GRAPH)
    for row in pd.read_csv(analyzed(run) / "errors.csv", dtype=str).itertuples():
        u, v = map(int, re.findall(r"\d+", row.id))
        assert GRAPH.has_edge(u, v) == (row.label == "link") and not seen.has_edge(u, v)
        bounds = [int(word) for word in row.overlap.split(" to ")]
        assert bounds[0] <= len(nx.common_neighbors(seen, u, v)) <= bounds[-1]


def test_whole_graphs_are_judged_by_class_and_size(tmp_path, nodes, unrendered):
    graph_of = np.repeat(np.arange(30), [3, 7] * 15)
    nodes = nodes.assign(g=graph_of, label=graph_of % 3).drop(columns="split")
    nodes.to_csv("nodes.csv", index=False)
    follows = np.flatnonzero(np.diff(graph_of) == 0)
    pd.DataFrame({"source": IDS[follows], "target": IDS[follows + 1]}).to_csv(
        "edges.csv", index=False
    )
    out = analyzed(trained("model=resgcn task=graph dataset.graph_column=g", tmp_path / "o"))
    errors = pd.read_csv(out / "errors.csv")
    assert len(errors) and errors["size"].tolist() == (3 + 4 * (errors.id % 2)).tolist()
    assert errors.label.tolist() == (errors.id % 3).tolist()


def test_an_own_model_is_imported_only_when_allowed(tmp_path, monkeypatch, unrendered):
    (tmp_path / "diagnosed.py").write_text(OWN_MODEL)
    monkeypatch.syspath_prepend(tmp_path)
    run = trained("model=own model._target_=diagnosed.Net model.embedding=second", tmp_path / "o")
    sys.modules.pop("diagnosed", None)
    out = analyzed(run)
    assert "diagnosed" not in sys.modules and (out / "errors.csv").exists()
    assert "--allow diagnosed.Net" in (out / "analysis.html").read_text("utf-8")
    assert pd.read_csv(out / "layers.csv").width.tolist() == [6]
    analyzed(run, "--allow", "diagnosed.Net")
    assert pd.read_csv(out / "layers.csv").width.tolist() == [5, 6]


def test_a_users_page_is_not_replaced(tmp_path, capsys):
    run = trained("model=gcn", tmp_path / "o")
    (tmp_path / "analysis.html").write_text("mine")
    assert dispatch(["analyze", str(run), "--out", "."]) == 2
    assert "in the way" in capsys.readouterr().err and not (tmp_path / "measures.csv").exists()
    assert (tmp_path / "analysis.html").read_text() == "mine"


@pytest.mark.parametrize(
    ("words", "kinds"),
    [
        ("model=gcn train.epochs=150", set()),
        ("model=gcn train.epochs=8", {"under_trained"}),
        (
            "model=resgcn model.layers=14 model.skip=false model.norm=none train.epochs=30",
            {"over_smoothing"},
        ),
        (
            "model=mlp model.hidden=200 dataset.signal=0.5 train.weight_decay=0 train.epochs=90 "
            "train.select=last",
            {"over_fitting"},
        ),
        (
            "model=resgcn train.weight_decay=1 train.lr=0.1 train.epochs=50 train.select=last",
            {"collapsed_embeddings", "constant_prediction"},
        ),
    ],
)
def test_planted_faults_are_found_with_settings_that_exist(words, kinds, tmp_path):
    found = findings_of(examine(trained(words, tmp_path / "o", "dataset=sbm dataset.nodes=300")))
    assert {finding.kind for finding in found if finding.is_fault} == kinds
    for finding in found:
        assert json.loads(json.dumps(finding.to_dict(), allow_nan=False))["evidence"]
        assert finding.settings or not finding.is_fault
        for advice in finding.settings if finding.is_fault else ():
            assert read_command(last_of_each([*words.split(), *shlex.split(advice)])).specs
