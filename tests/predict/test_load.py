import json
import shutil
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from predict.applying import FEATURES, assert_same, graph, predict, refusal, train, write
from torch_geometric.data import Data

import gnnsna
from gnnsna.cli.compose import dataset_config
from gnnsna.cli.recipes import choices
from gnnsna.datasets.load import load_dataset
from gnnsna.library.trained_pairs import pairs_from

(FORMAT_1,) = (Path(__file__).parents[1] / "experiment" / "format_1" / "runs").iterdir()
OWN_MODEL = """
import torch
from torch_geometric.nn import GCNConv

class Net(torch.nn.Module):
    def __init__(self, in_channels, out_channels):
        super().__init__()
        self.first, self.norm = GCNConv(in_channels, 8), torch.nn.BatchNorm1d(8)
        self.last = GCNConv(8, out_channels)

    def forward(self, x, edge_index):
        return self.last(self.norm(self.first(x, edge_index)).relu(), edge_index)
"""


def assert_repeats(trained, folder, *data):
    np.testing.assert_allclose(trained.outputs(*data), np.load(folder / "outputs.npy"), atol=1e-5)
    np.testing.assert_allclose(trained.embed(*data), np.load(folder / "embeddings.npy"), atol=1e-5)


@pytest.mark.parametrize("model", sorted(set(choices("model")) - {"own"}))
def test_every_built_in_model_repeats_its_run(model):
    (folder,) = train(f"model={model}", "dataset.nodes=60", "train.epochs=2")
    trained = gnnsna.load(folder, device="cpu")
    assert_repeats(trained, folder)
    np.testing.assert_allclose(trained.layers()[-1], trained.embed(), atol=1e-6)


def test_a_noisy_run_repeats_its_test_on_the_clean_graph():
    (folder,) = train("dataset.nodes=60", "dataset.add_edges=0.5", "dataset.structure=true")
    assert_repeats(gnnsna.load(folder), folder)


def test_every_form_of_a_graph_gives_the_same():
    (folder,) = train("dataset.nodes=60", "model=resgcn", "dataset.structure=true")
    trained, words = gnnsna.load(folder), ["dataset.nodes=80", "dataset.seed=1"]
    other = load_dataset(dataset_config(words))
    x, edge_index = other.features, other.graph.simple.arcs  # each edge in one direction
    expected = trained.probabilities(other)
    assert expected.shape == (80, 4) and [len(layer) for layer in trained.layers(other)] == [80] * 3
    for data in [
        words,
        [words],
        ["dataset=sbm", *words],
        [trained.dataset(*words)],
        [x, edge_index],
        [{"x": x, "edge_index": edge_index}],
        [Data(torch.tensor(x), torch.tensor(edge_index))],
    ]:
        np.testing.assert_allclose(trained.probabilities(*data), expected, atol=1e-6)
    np.testing.assert_array_equal(trained.predict(other), expected.argmax(1))
    for data, words in [([x[:, :3], edge_index], "16"), ([x], "Cannot predict on ndarray")]:
        with pytest.raises(gnnsna.InputError, match=words):
            trained.predict(*data)


def test_a_dataset_that_was_scaled_by_itself_is_refused(own):
    (folder,) = train(*own, FEATURES, "dataset.label=team")
    other = dataset_config(["dataset=csv", FEATURES, *write("new_", *graph(50, seed=1))])
    with pytest.raises(gnnsna.InputError, match="not as in training"):
        gnnsna.load(folder).predict(load_dataset(other))


def test_pairs_in_memory():
    (folder,) = train("dataset.nodes=60", "task=link")
    trained, z = gnnsna.load(folder), np.load(folder / "outputs.npy")
    pairs = [(0, 1), (5, 7)]
    for given in (pairs, np.array(pairs), torch.tensor(pairs).T):
        scores = trained.table(pairs=given)["score"]
        np.testing.assert_allclose(scores, [z[0] @ z[1], z[5] @ z[7]], atol=1e-5)
    with pytest.raises(gnnsna.InputError, match="60"):
        trained.predict(pairs=[(0, 60)])


def test_a_run_of_format_1_loads_and_is_left_as_it_is():
    folder = Path(shutil.copytree(FORMAT_1, "old"))
    before = sorted(folder.iterdir())
    assert_repeats(gnnsna.load(folder), folder)
    assert set(predict(folder)["prediction"]) <= {"Mr. Hi", "Officer"}
    assert sorted(folder.iterdir()) == before


def test_a_run_without_its_fitted_parts_gets_them_from_its_data(own):
    (folder,) = train(*own, FEATURES, "dataset.label=team")
    other = write("new_", *graph(50, seed=1))
    expected = predict(folder, *other)
    (folder / "predictor.json").unlink()
    assert_same(predict(folder, *other), expected)

    record = (folder / "run.json").read_text()
    by_default = json.loads(record)
    by_default["settings"]["dataset"]["features"] = None  # as if the default had since changed
    (folder / "run.json").write_text(json.dumps(by_default))
    assert_same(predict(folder, *other, FEATURES), expected)
    (folder / "run.json").write_text(record)

    at_home = predict(folder)
    Path("edges.csv").unlink()
    assert_same(predict(folder, *write("moved_", *graph())), at_home)


def test_an_own_model_is_imported_only_when_the_caller_names_it(tmp_path, monkeypatch, capsys):
    Path("my_net.py").write_text(OWN_MODEL)
    monkeypatch.syspath_prepend(tmp_path)
    words = ["dataset.nodes=60", "model=own", "model._target_=my_net.Net", "model.embedding=norm"]
    (folder,) = train(*words)
    train(*words, keep="none", output_dir="sweep")
    del sys.modules["my_net"]
    for path in (folder, "outputs", "sweep"):
        assert "--allow my_net.Net" in refusal(capsys, path)
    assert "my_net" not in sys.modules

    assert_same(predict(folder, "--allow", "my_net.Net"), predict("sweep", "--allow", "my_net.Net"))
    assert_repeats(gnnsna.load(folder, allow=sys.modules["my_net"].Net), folder)
    Path("my_net.py").write_text(OWN_MODEL.replace("8", "16"))
    del sys.modules["my_net"]
    assert "do not fit" in refusal(capsys, folder, "--allow", "my_net.Net")
    del sys.modules["my_net"]


@pytest.mark.parametrize(
    ("keep", "file", "keys"),
    [
        ("best", "run.json", "settings.dataset._target_"),
        ("best", "run.json", "settings.model._target_"),
        ("best", "predictor.json", "decoder._target_"),
        ("none", "run.json", "settings.dataset._target_"),
        ("none", "run.json", "settings.task._target_"),
        ("none", "run.json", "settings.score._target_"),
        ("none", "run.json", "settings.loss.terms.trans_loss._target_"),
    ],
)
def test_a_folder_chooses_no_code(keep, file, keys, tmp_path, monkeypatch, capsys):
    Path("stranger.py").write_text("open('ran', 'w').close()")
    monkeypatch.syspath_prepend(tmp_path)
    words = ["dataset=karate", "loss=transgnn", "train.epochs=1", "loss.warmup=0"]
    (folder,) = train(*words, keep=keep)
    fields = place = json.loads((folder / file).read_text())
    *path, last = keys.split(".")
    for key in path:
        place = place[key]
    for target in ("stranger.Thing", "gnnsna.models.build.locate"):
        place[last] = target
        (folder / file).write_text(json.dumps(fields))
        assert f"--allow {target}" in refusal(capsys, "outputs")
    assert not Path("ran").exists()


def test_a_gpu_gives_the_same_answers(cuda):
    (folder,) = train("model=resgcn")
    on_cpu, on_gpu = (gnnsna.load(folder, device=name).table() for name in ("cpu", "cuda"))
    for name in ("confidence", "p_0"):
        np.testing.assert_allclose(on_gpu[name], on_cpu[name], atol=1e-3)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("to;from;note\nZoe\u0308;7;a\n", [[1], [0]]),
        ("Zo\u00eb,7\n7,7.0\n", [[0, 1], [1, 1]]),
        ("user,film\n3,3\n", [[2], [3]]),
    ],
)
def test_forms_of_a_file_of_pairs(text, expected):
    Path("pairs.csv").write_text(text, "utf-8")
    nodes = SimpleNamespace(name="", node_ids=np.array(["Zo\u00eb", "7", "source:3", "target:3"]))
    assert pairs_from("pairs.csv", nodes, {}, print).tolist() == expected


def test_a_run_on_sampled_neighbours_predicts_from_all_of_them():
    words = ["model=ressage", "train.fanout=2", "train.batch_nodes=16", "train.epochs=2"]
    (folder,) = train("dataset.nodes=60", *words)
    assert_repeats(gnnsna.load(folder), folder)


def rings(count):
    rng = np.random.default_rng(0)
    graphs = []
    for size in rng.integers(3, 9, count).tolist():
        x = torch.tensor(rng.normal(5 + size % 2, size=(size, 2)), dtype=torch.float32)
        ring = torch.stack([torch.arange(size), torch.arange(size).roll(1)])
        graphs.append(Data(x, ring, y=torch.tensor([size % 2])))
    return graphs


def test_a_model_of_graphs_answers_for_each_whatever_its_company():
    source = ["dataset=pyg", f"dataset._target_={__name__}.rings", "+dataset.arguments.count=40"]
    (folder,) = train(*source, "task=graph", "model=resgcn", "train.epochs=2")
    trained = gnnsna.load(folder, allow=rings)
    assert_repeats(trained, folder)
    table = predict(folder, "--allow", f"{__name__}.rings")
    assert list(table) == ["id", "prediction", "confidence", "p_0", "p_1"]
    for some in (slice(7, 2, -1), slice(1)):
        unlabelled = [Data(each.x, each.edge_index) for each in rings(40)[some]]
        found = trained.probabilities(unlabelled)[:, 1]
        np.testing.assert_allclose(found, table["p_1"][some].astype(float), atol=1e-5)
    with pytest.raises(gnnsna.InputError, match="whole graphs"):
        trained.predict(unlabelled[0])


def test_a_model_of_nodes_takes_many_graphs_as_one():
    (folder,) = train("dataset.nodes=60", "dataset.features=2")
    trained, graphs = gnnsna.load(folder), [Data(each.x, each.edge_index) for each in rings(3)]
    expected = np.vstack([trained.probabilities(each) for each in graphs])
    np.testing.assert_allclose(trained.probabilities(graphs), expected, atol=1e-5)
