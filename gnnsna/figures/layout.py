"""Where to draw a graph: a disc for each community, near those that it has most edges to."""

from dataclasses import dataclass

import numpy as np

from gnnsna.graph import Graph
from gnnsna.support.randomness import seeded_igraph

MOST_DISCS = 40
FEWEST_NODES = 3  # in a community that has a disc of its own
GAP = 0.035  # between discs, where one of all the nodes would have a radius of 1
ANGLES = np.linspace(0, 2 * np.pi, 24, endpoint=False)


@dataclass(frozen=True)
class Discs:
    """K discs, whose areas follow their numbers of nodes.

    Args:
        of_node: Each node's disc [N].
        communities: The community of each disc, from the largest. If it is shorter than K, the
            last disc holds all smaller communities.
        centres, radii: [K, 2] and [K].
    """

    of_node: np.ndarray
    communities: np.ndarray
    centres: np.ndarray
    radii: np.ndarray


def discs_of(graph: Graph, communities: np.ndarray) -> Discs:
    """Lay out the `communities` [N] of a graph that has each edge once."""
    sizes = np.bincount(communities)
    largest = np.argsort(-sizes, kind="stable")[:MOST_DISCS]
    largest = largest[sizes[largest] >= FEWEST_NODES]
    disc_of_community = np.full(len(sizes), len(largest))
    disc_of_community[largest] = np.arange(len(largest))
    of_node = disc_of_community[communities]
    radii = np.sqrt(np.bincount(of_node) / graph.num_nodes)
    links = between_discs(graph, of_node, np.ones(graph.num_arcs))
    return Discs(of_node, largest, _packed(radii, links), radii)


def between_discs(graph: Graph, of_node: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The sum [K, K] of the `weights` [E] of the edges between each two discs. It is symmetric."""
    count, (source, target) = of_node.max() + 1, of_node[graph.arcs]
    sums = np.bincount(source * count + target, weights, count**2).reshape(count, count)
    return sums + sums.T


def _packed(radii: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Centres [K, 2]. Each disc in turn touches an earlier one, as near as it can to its links."""
    centres = np.zeros((len(radii), 2))
    directions = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
    for disc in range(1, len(radii)):
        placed, reach = centres[:disc], radii[:disc] + radii[disc] + GAP
        spots = (placed[:, None] + reach[:, None, None] * directions).reshape(-1, 2)
        distances = np.linalg.norm(spots[:, None] - placed, axis=2)
        pulls = links[disc, :disc] / max(links[disc, :disc].sum(), 1)
        middle = np.average(placed, axis=0, weights=radii[:disc] ** 2)
        costs = distances @ pulls + 2 * np.linalg.norm(spots - middle, axis=1)
        is_free = (distances >= reach - 1e-9).all(1)
        centres[disc] = spots[is_free][costs[is_free].argmin()]
    return centres


def positions_in(discs: Discs, graph: Graph) -> np.ndarray:
    """Each node's place [N, 2] in its disc: by springs, and then spread to fill the disc evenly."""
    import igraph  # slow to import

    positions = np.zeros((graph.num_nodes, 2))
    for disc, (centre, radius) in enumerate(zip(discs.centres, discs.radii, strict=True)):
        nodes = np.flatnonzero(discs.of_node == disc)
        inside = igraph.Graph(len(nodes), graph.induced(nodes).arcs.T.tolist())
        with seeded_igraph(0):
            sprung = np.array(inside.layout_fruchterman_reingold(niter=200).coords)
        x, y = (sprung - sprung.mean(0)).T
        ranks, angles = np.hypot(x, y).argsort().argsort(), np.arctan2(y, x)
        lengths = radius * np.sqrt((ranks + 0.25) / len(nodes))
        positions[nodes] = centre + lengths[:, None] * np.c_[np.cos(angles), np.sin(angles)]
    return positions
