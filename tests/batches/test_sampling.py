"""Neighbour sampling, against the whole graph."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given
from hypothesis import strategies as st
from training.fitting import assert_same_history, finish, specs_of, start

from gnnsna.datasets.load import load_dataset
from gnnsna.errors import InputError
from gnnsna.graph import Graph
from gnnsna.models import sampled, sampled_own
from gnnsna.models.dropout import DropoutRng
from gnnsna.sparse.sampling import NeighbourSampler, renumbered
from gnnsna.training import setup as setups

SAMPLED = "train.fanout=2 train.batch_nodes=32"
QUICK = "measures.scopes=[] train.epochs=2"


def pyg(name, *more):
    """One of PyG's ready-made models, as a user's own."""
    sizes = "+model.hidden_channels=8 +model.num_layers=2 model.embedding=act"
    return " ".join([f"model=own model._target_=torch_geometric.nn.{name} {sizes}", *more])


def random_adjacency(seed, size=12):
    rng = np.random.default_rng(seed)
    values = (rng.random((size, size)) + 0.1) * (rng.random((size, size)) < rng.random((size, 1)))
    return values.astype(np.float32)


@given(st.integers(0, 2**32 - 1), st.integers(1, 13))
def test_a_sample_has_the_self_loop_and_as_many_distinct_neighbours_as_asked(seed, fanout):
    whole, nodes = random_adjacency(seed), np.random.default_rng(seed).permutation(12)[:7]
    sampler = NeighbourSampler(sp.csr_array(whole))
    rows = sampler.rows(nodes, fanout, seed, rescale=False)
    drawn, loops = rows.toarray(), whole.diagonal()[nodes]
    assert ((drawn == whole[nodes]) | (drawn == 0)).all()  # a repeat would have added up
    np.testing.assert_array_equal(drawn[np.arange(7), nodes], loops)
    others = np.count_nonzero(whole[nodes], axis=1) - (loops > 0)
    np.testing.assert_array_equal(np.diff(rows.indptr) - (loops > 0), np.minimum(others, fanout))
    alone = sampler.rows(nodes[3:4], fanout, seed, rescale=False)
    np.testing.assert_array_equal(alone.toarray()[0], drawn[3])

    block = renumbered(rows, nodes)
    assert block.sources[:7].tolist() == nodes.tolist()
    assert sorted(block.sources) == sorted({*nodes, *rows.indices})
    np.testing.assert_array_equal(block.adjacency.toarray(), drawn[:, block.sources])


def test_rescaled_samples_average_to_the_whole_matrix():
    whole = random_adjacency(1)
    sampler = NeighbourSampler(sp.csr_array(whole))
    total = sum(sampler.rows(np.arange(12), 3, seed, True).toarray() for seed in range(3000))
    np.testing.assert_allclose(total / 3000, whole, rtol=0.12)


def awkward(specs, sparse):
    """Directed and weighted, with self-loops and with nodes that nothing points at."""
    dataset, rng = load_dataset(specs[0].dataset), np.random.default_rng(0)
    arcs = np.hstack([rng.integers(10, 150, (2, 500)), np.tile(np.arange(0, 150, 7), (2, 1))])
    graph = Graph(150, arcs, rng.random(arcs.shape[1]) + 0.5).merged()
    features = dataset.features * (dataset.features > 1) if sparse else dataset.features
    return replace(dataset, graph=graph, features=features)


@pytest.mark.parametrize(
    ("model", "sparse"),
    [
        ("model=resgcn model.norm=layer", False),
        ("model=ressage model.norm=none", False),
        ("model=ressage model.norm=none model.hidden=8", True),
        ("model=resgat model.norm=layer model.skip=false", False),
        (pyg("GraphSAGE"), False),
    ],
)
def test_with_every_neighbour_and_one_batch_the_sampler_gives_full_batch_training(
    model, sparse, monkeypatch
):
    monkeypatch.setattr(setups, "as_trained", lambda train, task: train)  # no short cut
    specs = specs_of(f"{model} {QUICK} train.epochs=4")
    dataset = awkward(specs, sparse)
    everything = start(specs_of(f"{model} {QUICK} train.epochs=4 train.fanout=99"), dataset)
    assert isinstance(everything.model, sampled.Sampled)
    whole = finish(start(specs, dataset))[0]
    assert_same_history(finish(everything)[0].history, whole.history, rtol=1e-4)


@pytest.mark.parametrize("model", ["model=resgcn", pyg("GCN", "+model.dropout=0.5")])
def test_that_holds_for_models_that_look_at_all_of_a_steps_nodes_too(model):
    whole, everything = (
        finish(start(specs_of(f"{model} {QUICK} {more}")))[0] for more in ("", "train.fanout=-1")
    )
    assert_same_history(everything.history, whole.history, rtol=0)


@pytest.mark.parametrize(
    "model", ["model=resgcn", "model=ressage", "model=resgat", pyg("GCN"), pyg("EdgeCNN")]
)
def test_inference_in_chunks_is_exact(model, monkeypatch):
    monkeypatch.setattr(sampled, "CHUNK_WORK", 200)
    monkeypatch.setattr(sampled_own, "CHUNK_MESSAGES", 100)
    specs = specs_of(f"{model} {SAMPLED} {QUICK}")
    training = start(specs, awkward(specs, sparse=False))
    finish(training)
    chunked, inputs = training.model, training.task.inputs
    for nodes in (np.arange(150), np.array([140, 3, 77])):
        prepared, whole = chunked.prepare(inputs, nodes), chunked.model.prepare(inputs, nodes)
        torch.testing.assert_close(chunked(prepared)[:2], chunked.model(whole)[:2])
        torch.testing.assert_close(chunked.layers(prepared), chunked.model.layers(whole))


def test_an_epoch_has_each_training_node_once_and_the_next_another_order():
    setup = start(specs_of(f"model=ressage {SAMPLED} {QUICK}")).setup
    orders = []
    for seed, epoch in [(0, 1), (0, 2), (1, 1), (0, 1)]:
        batches = [batch for batch, _ in setup.batching.steps(DropoutRng([seed], epoch))]
        assert [batch.num_targets for batch in batches] == [30, 30, 30]
        orders.append(np.concatenate([batch.node_ids for batch in batches]).tolist())
        assert sorted(orders[-1]) == setup.task.parts["train"].tolist()
        for batch in batches:
            np.testing.assert_array_equal(batch.targets, setup.dataset.labels[batch.node_ids])
    assert orders[0] == orders[3] and len(set(map(tuple, orders))) == 3


def test_a_sample_drawn_ahead_is_the_one_that_the_step_would_draw():
    training = start(specs_of(f"model=ressage {SAMPLED} {QUICK}"))
    model, logits = training.model, []
    for batch, rng in training.setup.batching.steps(DropoutRng([5], 1)):
        prepared = batch.prepared(model)
        assert prepared.drawn
        logits.append(model(prepared, rng).logits)
        assert not prepared.drawn and torch.equal(logits[-1], model(prepared, rng).logits)
    assert len(logits) == 3


def test_the_measures_are_those_of_the_exact_embeddings():
    training = start(specs_of(f"model=ressage {SAMPLED} train.epochs=2 train.select=last"))
    result, inner = finish(training)[0], training.model.model
    embeddings = inner(inner.prepare(training.task.inputs, np.arange(150))).embeddings
    expected = training.setup.scopes["graph"](embeddings, None, ["clustering"])["clustering"]
    assert result.measures["graph/clustering"] == pytest.approx(expected[0], rel=1e-4)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model=fsgnn train.fanout=3", "model=fsgnn cannot train on sampled"),
        ("model=gcn train.fanout=-1", "model=gcn cannot train on sampled"),
        ("model=ressage train.fanout=[3,3]", "2 numbers for model.layers=3"),
        ("model=ressage train.fanout=0", "train.fanout=0: use a whole number"),
        ("model=ressage train.batch_nodes=0", "train.batch_nodes=0: use 1 or more"),
        ("model=ressage train.fanout=3 task=link", "for supervised node tasks"),
        ("model=ressage train.fanout=3 loss=full loss.gradient=true", "all training nodes"),
        ("model=ressage train.fanout=3 loss=consistency", "consistency_loss needs every node"),
        ("model=ressage train.batch_graphs=8", "is for task=graph"),
    ],
)
def test_what_cannot_be_sampled_is_refused_by_name(overrides, message):
    with pytest.raises(InputError, match=message):
        start(specs_of(overrides))


@pytest.mark.parametrize("model", ["model=resgcn", "model=resgat", pyg("GraphSAGE")])
def test_a_gpu_agrees_and_holds_no_embeddings_of_the_whole_graph(model, cuda):
    specs = specs_of(f"{model} {SAMPLED} train.epochs=2")
    on_cpu, on_gpu = (finish(start(specs, device=device))[0] for device in ("cpu", str(cuda)))
    for name in ("train/loss", "val/loss", "graph/clustering"):
        np.testing.assert_allclose(on_gpu.history[name][1], on_cpu.history[name][1], rtol=1e-2)
    assert on_gpu.kept.output.embeddings.is_cpu
