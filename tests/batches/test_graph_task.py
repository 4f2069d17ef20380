"""task=graph, against PyG and against each graph taken alone."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from batches.molecules import graphs, write_tu
from torch_geometric.nn import global_add_pool, global_max_pool, global_mean_pool
from training.fitting import assert_same_history, finish, start

from gnnsna.cli.compose import expand
from gnnsna.datasets.load import load_data
from gnnsna.errors import InputError
from gnnsna.graph import Graph
from gnnsna.measures.scope import Scope
from gnnsna.models import pooled
from gnnsna.models.dropout import DropoutRng
from gnnsna.models.inputs import Inputs
from gnnsna.models.pooled_gin import PooledGIN
from gnnsna.settings import MEASURES

POOLS = {"sum": global_add_pool, "mean": global_mean_pool, "max": global_max_pool}
GRAPH_NORM = "model=gin model._target_=torch_geometric.nn.GCN +model.norm=graph_norm"
OWN = "model=own model._target_=batches.molecules.PoolsItself model.embedding=conv"


def training_on(overrides, data=None, **options):
    common = "task=graph recipe=paper train.epochs=2 train.batch_graphs=12 measures.scopes=[]"
    specs = expand(f"{common} {overrides}".split())
    return start(specs, load_data(data or graphs(), directed=True), **options)


def one_way(data):
    for graph in data:
        graph.edge_index = graph.edge_index[:, graph.edge_index[0] < graph.edge_index[1]]
    return data


@pytest.mark.parametrize("readout", POOLS)
@pytest.mark.parametrize(
    "model", ["gin model.num_layers=3 model.dropout=0", "resgcn model.dropout=0", "mlp"]
)
def test_a_batch_gives_what_the_plain_model_and_pygs_pooling_give(model, readout):
    training = training_on(
        f"model={model} task.readout={readout} task.norm=none", one_way(graphs())
    )
    ours, inputs, rng = training.model, training.task.inputs, DropoutRng([0], 1)
    assert isinstance(ours, PooledGIN) == model.startswith("gin")
    nodes = inputs.nodes_of(np.array([7, 2, 30]))
    found = ours(ours.prepare(inputs, nodes), rng)

    alone = Inputs(inputs.graph.induced(nodes), inputs.features[nodes], inputs.device)
    plain = ours.model(ours.model.prepare(alone, np.arange(len(nodes))), rng)
    batch = torch.arange(3).repeat_interleave(torch.tensor(inputs.sizes[[7, 2, 30]]))
    rows = POOLS[readout](plain.logits[0], batch)
    logits = (rows + ours.norm.shift).relu() @ ours.weight + ours.bias
    torch.testing.assert_close(found[:2], (logits, plain.embeddings), rtol=1e-4, atol=1e-4)
    gradients = (
        torch.autograd.grad(each.square().sum(), list(ours.parameters()))
        for each in (found.logits, logits)
    )
    torch.testing.assert_close(*gradients, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize(
    "model", ["model=ressage", "model=fsgnn", "model=gat", "model=grand", GRAPH_NORM, OWN]
)
def test_a_graphs_prediction_does_not_depend_on_the_others(model, monkeypatch):
    monkeypatch.setattr(pooled, "CHUNK_NODES", 50)
    training = training_on(f"{model} train.select=last")
    together, inputs = finish(training)[0].kept.output, training.task.inputs
    assert together.logits.shape == (1, 40, 2)
    for graph in (0, 17, 39):
        nodes = inputs.nodes_of(np.array([graph]))
        alone = training.model(training.model.prepare(inputs, nodes))
        expected = together.logits[:, [graph]], together.embeddings[:, nodes]
        torch.testing.assert_close(alone[:2], expected, rtol=1e-4, atol=1e-4)


def test_a_model_that_pools_by_itself_gets_no_second_readout():
    assert type(training_on(OWN).model) is pooled.GraphModel


@pytest.mark.parametrize("structure", ["false", "true"])
def test_nothing_of_a_test_graph_reaches_training(structure):
    overrides, changed = f"model=resgcn dataset.structure={structure}", graphs()
    honest = training_on(overrides)
    for graph in honest.task.judge.parts["test"]:
        changed[graph].x[:, 3] *= 1000
        changed[graph].edge_index = changed[graph].edge_index[:, 2:]
    features = honest.task.inputs.features[honest.task.scope_nodes["train"]]
    assert (features[:, 3].mean(), features[:, 3].std()) == pytest.approx((0, 1), abs=1e-5)
    assert set(features[:, :3].ravel()) == {0, 1}
    other = finish(training_on(overrides, changed))[0]
    assert_same_history(finish(honest)[0].history, other.history, rtol=1e-3 * (structure == "true"))


def test_graphs_without_features_get_structural_ones(tmp_path):
    overrides = f"task=graph recipe=paper model=mlp {write_tu(tmp_path / 'TOY', graphs(), False)}"
    specs = expand(f"{overrides} train.epochs=30 measures.scopes=[] train.score=accuracy".split())
    training = start(specs)
    assert training.task.inputs.features.shape[1] == 5
    assert finish(training)[0].kept.scores["test/accuracy"] == 1


def test_the_mlp_sees_no_edge():
    histories = (
        finish(training_on("model=mlp", data))[0].history for data in (graphs(), one_way(graphs()))
    )
    assert_same_history(*histories, rtol=0)


def test_numbers_are_learned_in_their_own_units():
    data = graphs(80)
    for graph in data:
        graph.y = graph.x[:, 3].sum() + 0.5
    result = finish(training_on("model=mlp train.epochs=25 train.weight_decay=0", data))[0]
    assert result.kept.scores["test/r2"] > 0.9 and 1 < result.kept.scores["test/rmse"] < 40


def test_a_measure_is_its_mean_over_the_scopes_graphs():
    data = graphs()
    data[4].edge_index = data[4].edge_index[:, :0]  # every measure is undefined in it
    training = training_on("model=gin measures.scopes=[graph,train,val] loss=full", data)
    result, task = finish(training)[0], training.task
    embeddings = result.kept.output.embeddings.split(task.inputs.sizes.tolist(), 1)
    each = [
        Scope(Graph(g.num_nodes, g.edge_index.numpy()), None, training.setup.measures)(
            x, None, MEASURES
        )
        for g, x in zip(data, embeddings, strict=True)
    ]
    for scope, members in {"graph": range(40), **task.judge.parts}.items():
        for name in MEASURES if scope != "test" else ():
            expected = np.nanmean([each[graph][name][0] for graph in members])
            assert result.measures[f"{scope}/{name}"] == pytest.approx(expected, abs=1e-5)
    values = {key: series[-1] for key, (_, series) in result.history.items()}
    measured = sum(values[f"val/{name}"] for name in MEASURES)
    assert values["val/objective"] == pytest.approx(0.2 * (values["val/loss"] - measured))


def test_a_measure_with_a_gradient_rises():
    overrides = "model=resgcn model.dropout=0 loss=modularity loss.lam=0.9 train.epochs=4"
    plain, descended = (
        finish(training_on(f"{overrides} loss.gradient={gradient}"))[0].history["train/modularity"]
        for gradient in ("false", "true")
    )
    assert descended[1][-1] > plain[1][-1] + 0.02


def test_the_second_graph_stays_within_each_graph():
    training = training_on("model=resgcn loss=transgnn loss.threshold=0.2")
    source, target = training.task.inputs.graph_of[training.setup.second_graph.arcs]
    assert (source == target).all() and len(set(source)) > 20
    batch = training.task.batch("train").subset(np.array([5, 1]))
    for each in (batch, batch.on(training.setup.second_graph)):
        expected = each.graph.induced(each.node_ids).arcs.T.tolist()
        assert sorted(each.edge_index.T.tolist()) == sorted(expected) != []


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("task=node train.batch_graphs=null", "a label for each graph.*use task=graph"),
        ("train.fanout=3", "use train.batch_graphs"),
        ("task.readout=median", "task.readout=median"),
        ("train.batch_graphs=1", "cannot standardise one graph"),
        ("task.transform=log", "task.target=numbers"),
        ("loss=transgnn loss.view=random", "would join the graphs"),
    ],
)
def test_what_makes_no_sense_for_graphs_is_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        training_on(f"model=resgcn {overrides}")


def test_data_that_the_task_cannot_use_is_refused():
    specs = expand(["task=graph", "dataset=karate"])
    with pytest.raises(InputError, match="needs many graphs, and karate is one"):
        start(specs)
    with pytest.raises(InputError, match="6 labelled graphs are too few"):
        training_on("", graphs(6))
    dataset = load_data(graphs())
    with pytest.raises(InputError, match="noise would join the graphs"):
        start(specs, replace(dataset, clean_graph=dataset.graph))


@pytest.mark.parametrize("model", ["model=gin", "model=resgat task.readout=max", OWN])
def test_a_gpu_agrees(model, cuda):
    overrides = f"{model} measures.scopes=[val]"
    on_cpu, on_gpu = (finish(training_on(overrides, device=d))[0] for d in ("cpu", str(cuda)))
    for name in ("train/loss", "val/loss", "val/clustering"):
        np.testing.assert_allclose(on_gpu.history[name][1], on_cpu.history[name][1], rtol=1e-2)
