import numpy as np
import pytest
import torch

from gnnsna.cli.compose import expand
from gnnsna.experiment.setups import setup_of
from gnnsna.graph import Graph
from gnnsna.models.dropout import DropoutRng
from gnnsna.tasks.neighbours import NeighbourLoss
from gnnsna.transitivity.view import second_view


def star_loss(negatives):
    star = Graph(6, np.array([[0, 0, 0, 0], [1, 2, 3, 4]]))
    return NeighbourLoss(star, torch.device("cpu"), negatives, degree_power=0.75)


def test_negatives_are_drawn_by_degree():
    drawn = star_loss(negatives=5000).draw(DropoutRng([0], 1))[0]
    odds = np.array([4**0.75, 1, 1, 1, 1, 0])
    np.testing.assert_allclose(
        np.bincount(drawn, minlength=6) / len(drawn), odds / odds.sum(), atol=0.01
    )


def test_the_neighbour_loss_is_eq_6_with_neighbours_attracting():
    loss, noise, z = (
        star_loss(negatives=5),
        DropoutRng([0], 1),
        np.random.default_rng(0).normal(size=(6, 3)),
    )
    negatives = loss.draw(noise)[0].reshape(5, -1).T
    expected = [
        np.log1p(np.exp(-z[u] @ z[v])) + np.log1p(np.exp(z[drawn] @ z[u])).sum()
        for (u, v), drawn in zip(loss.arcs.T.tolist(), negatives, strict=True)
    ]
    assert loss(torch.tensor(z)[None].float(), noise).item() == pytest.approx(np.mean(expected))


def test_held_out_edges_reach_no_graph_that_training_uses():
    (spec,) = expand(["task=link", "model=gcn", "loss=transgnn", "dataset.nodes=200"])
    setup = setup_of(spec, "cpu")
    task, edges = setup.task, set(map(tuple, setup.dataset.graph.simple.arcs.T.tolist()))
    seen = set(map(tuple, task.graph.arcs.T.tolist()))
    held_out = set()
    for pairs in task.pairs.values():
        links, non_links = (set(map(tuple, half.T.tolist())) for half in np.hsplit(pairs, 2))
        assert links <= edges and not non_links & edges and not links & held_out
        held_out |= links
    assert not seen & (held_out | {(v, u) for u, v in held_out})
    assert len(held_out) / len(edges) == pytest.approx(0.15, abs=0.005)
    assert setup.scopes["graph"].num_edges == len(edges) - len(held_out)
    from_training_edges = second_view(task.graph, "transitivity", "auto", 0).graph
    np.testing.assert_array_equal(setup.view.graph.arcs, from_training_edges.arcs)
