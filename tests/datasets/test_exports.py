"""Files in the shapes of public exports are read rightly, or refused with the setting they need."""

import bz2
import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp

CLUB = nx.karate_club_graph()
ADJACENCY = nx.to_numpy_array(CLUB)
LINKS = (ADJACENCY > 0).astype(int)
EDGES = list(CLUB.edges(data="weight"))


def lines(form, first=0):
    return "".join(
        form.format(u=u + first, v=v + first, w=w, t=1_600_000_000 - 77 * (u * v % 50), n=n) + "\n"
        for n, (u, v, w) in enumerate(EDGES)
    )


def adjacency(data):
    return data.graph.adjacency().toarray()


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("source,target\n" + lines("{u},{v}.0"), LINKS),
        (lines("{u}.000000000000000000e+00 {v}"), LINKS),
        ("# source, target, layer\n" + lines("{u},{v},{w}"), LINKS),
        ("# source, target, layer, weight\n" + lines("{u},{v},{n},{w}"), ADJACENCY),
        ("% user;weight;friend\n" + lines("{u};{w};{v}"), ADJACENCY),
        ("# Nodes: 34\n# FromNodeId\tToNodeId\tSign\n" + lines("{u}\t{v}\t-1"), LINKS),
        ("#\tFromNodeId\tToNodeId\tSign\n" + lines("{u} {v} 2"), LINKS),
        ("# user, friend, layer\n" + lines("{u},{v},{w}"), LINKS),
        ("# columns: u v layer\n# made today\n" + lines("{u} {v} {w}"), LINKS),
        ("# u v w\n" + lines("{u} {v} {w}"), ADJACENCY),
        ("# my weighted graph\n" + lines("{u} {v} {w}"), ADJACENCY),
        ("% sym positive\n% 78 34 34\n" + lines("{u} {v} {w} {t}", 1), ADJACENCY),
        ("% asym unweighted\n" + lines("{u}\t{v} 1 {t} ", 1), LINKS),
        (",0,1\n" + lines("{n},{u},{v}"), LINKS),
        ("weight:float,:END_ID(P),:START_ID(P),:TYPE\n" + lines("{w},{v},{u},KNOWS"), ADJACENCY),
        (":START_ID,:END_ID\n" + lines("{u},{v}"), LINKS),
        ('"_start","_end","_type"\n' + lines("{u},{v},KNOWS"), LINKS),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_what_declares_itself_is_believed(text, expected, own):
    assert np.array_equal(adjacency(own(text)), expected)


@pytest.mark.parametrize(
    ("text", "words", "settings", "expected"),
    [
        (lines("{u} {v} {t}"), "dataset.ignore=[3]", {"ignore": [3]}, LINKS),
        (lines("{u},{v},{t}000.5"), "dataset.weight=3", {"ignore": [3]}, LINKS),
        (lines("{u} {v} 200{w}"), "dataset.weight=3", {"ignore": [3]}, LINKS),
        (lines("{u} {v} {n}0"), "dataset.weight=3", {"ignore": [3]}, LINKS),
        (lines("{u} {v} {w} {t}"), "dataset.weight=3", {"weight": 3}, ADJACENCY),
        (lines("{u} pp {v}"), "dataset.target=3", {"target": 3, "ignore": [2]}, LINKS),
        (lines("{t} {u} {v}"), "dataset.source=2", {"source": 2, "target": 3}, LINKS),
        ("0,1\n" + lines("{u},{v}", 1), "dataset.edge_header", {"edge_header": True}, LINKS),
        ("0 1\n" + lines("{u} {v}", 50), "dataset.edge_header", {"edge_header": True}, LINKS),
        ("34 78\n" + lines("{u} {v}", 1), "dataset.edge_header", {"edge_header": True}, LINKS),
        ("user_id,itemId\n" + lines("{u},{v}"), "dataset.bipartite", {"bipartite": False}, LINKS),
        (
            "0,1,2\n" + lines("{u},{v},{w}.0"),
            "dataset.edge_header",
            {"edge_header": True, "source": 0, "target": 1, "weight": 2},
            ADJACENCY,
        ),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_a_doubt_names_its_setting(text, words, settings, expected, own, refusal):
    assert words in refusal(own, text)
    assert np.array_equal(adjacency(own(text, **settings)), expected)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (pd.DataFrame(LINKS).to_csv(header=False, index=False), "adjacency matrix"),
        (pd.DataFrame(LINKS).to_csv(index=False), "adjacency matrix"),
        (pd.DataFrame(LINKS).to_csv(header=False), "adjacency matrix"),
        (pd.DataFrame(ADJACENCY).to_csv(), "adjacency matrix"),
        (pd.DataFrame(ADJACENCY + 1).to_csv(sep=" ", header=False, index=False), "matrix"),
        (pd.DataFrame(LINKS[:, 20:26]).to_csv(header=False, index=False), "adjacency matrix"),
        (",a,b\na,0,1\nb,1,0\n", "adjacency matrix"),
        ("0 1 1\n1 0 0\n1 0 0\n", "adjacency matrix"),
        ("_id,name,_start,_end\n0,a,,\n1,b,,\n,,0,1\n", "nodes and edges in one file"),
        ("\n".join(nx.generate_pajek(nx.path_graph("abc"))), "Pajek"),
        ("\n".join(nx.generate_gml(CLUB)), "GML"),
        ("c a graph\np edge 3 2\ne 1 2\ne 2 3\n", "DIMACS"),
        ("source,target\na,b\nsource,target\nb,c\n", "row 3: 'source' in column source repeats"),
        ("source,target\n" + lines("{u},{v}") + "3,NaN\n", "row 80: 'NaN'"),
        ("source,target\nwho,whom\n" + lines("{u},{v}"), "row 2: 'who'"),
        ("source,target\n1.45647E+14,5\n", "1.45647E+14"),
        ("source,target\n1.0,1.1\n1,2\n", "'1' and '1.0'"),
        ("source,target\nZo\u00eb,a\nZoe\u0308,b\n", "spell them alike"),
    ],
    ids=lambda value: value[:16],
)
def test_what_is_no_edge_list_is_refused(text, words, own, refusal):
    assert words in refusal(own, text)


def test_ids_written_as_floats_find_their_node_unless_it_is_listed_apart(own):
    data = own(
        "source,target\n3,4.0\n4,5e+00\nZoe\u0308,3\n", "id\n5\n4.0\n3\nZo\u00eb\n", directed=True
    )
    assert data.graph.arcs.tolist() == [[1, 2, 3], [0, 1, 2]]
    data = own("source,target\n3,3.0\n007,7\n", "id\n3\n3.0\n007\n7\n", directed=True)
    assert data.graph.arcs.tolist() == [[0, 2], [1, 3]]


@pytest.mark.parametrize(
    ("head", "settings"),
    [
        ("% bip unweighted\n% 3 2 2\n", {}),
        ("", {"bipartite": True}),
        (":START_ID(User) :END_ID(Film)\n", {}),
    ],
)
def test_two_kinds_of_node_stay_apart(head, settings, own):
    data = own(head + "1 1\n1 2\n2 1\n", **settings)
    assert data.node_ids.tolist() == ["source:1", "source:2", "target:1", "target:2"]
    assert data.graph.simple.arcs.tolist() == [[0, 0, 1], [2, 3, 2]]


@pytest.mark.parametrize("pack", [("", bytes), (".gz", gzip.compress), (".bz2", bz2.compress)])
@pytest.mark.parametrize(
    ("matrix", "options"),
    [
        (sp.coo_array(np.pad(ADJACENCY, (0, 3))), {}),
        (sp.coo_array(LINKS), {"field": "pattern", "symmetry": "general"}),
        (ADJACENCY, {}),
    ],
)
def test_matrix_market(matrix, options, pack, load, tmp_path):
    scipy.io.mmwrite(tmp_path / "club.mtx", matrix, **options)
    path = tmp_path / f"club.mtx{pack[0]}"
    path.write_bytes(pack[1]((tmp_path / "club.mtx").read_bytes()))
    for directed in (False, True):
        data = load("csv", edges=str(path), directed=directed)
        assert np.array_equal(adjacency(data), sp.coo_array(matrix).toarray())


def test_matrix_market_by_its_banner(own, refusal):
    banner = "%%MatrixMarket matrix coordinate pattern general\n"
    data = own(banner + "2 3 2\n1 1\n2 3\n")
    assert (data.num_nodes, data.graph.simple.arcs.tolist()) == (5, [[0, 1], [2, 4]])
    assert "not valid MatrixMarket" in refusal(own, banner + "2 2 3\n1 1\n")
    assert "not valid MatrixMarket" in refusal(own, banner + "2 2 1\n1 9\n")


def test_repeats_are_counted_and_may_be_summed(own):
    text = "source,target\na,b\nb,a\na,b\nb,c\nc,c\nc,c\n"
    assert "3 undirected edges" in own(text).notes[0]
    assert "3 repeats among 6 rows" in own(text).notes[1]
    assert adjacency(own(text, repeats="sum")).tolist() == [[0, 3, 0], [3, 0, 1], [0, 1, 2]]
    directed = own(text, repeats="sum", directed=True)
    assert adjacency(directed).tolist() == [[0, 2, 0], [1, 0, 1], [0, 0, 2]]


def test_edges_to_unknown_nodes_may_be_dropped(own, refusal):
    files = "source,target,weight\na,b,1\nghost,a,2\nb,c,3\n", "id\na\nb\nc\n"
    assert "dataset.unknown_nodes=drop" in refusal(own, *files)
    data = own(*files, unknown_nodes="drop")
    assert data.graph.simple.weights.tolist() == [1, 3]
    assert "1 edges to unknown nodes are dropped" in data.notes


@pytest.mark.parametrize(
    ("header", "label"),
    [
        ("person:ID(P),name,age:int,team:string,note:IGNORE", "team"),
        (":ID,id,age:long,team,:IGNORE", "team"),
        ("# index, name, age, team, _pos", 4),
    ],
)
def test_node_files_of_neo4j_and_graph_tool(header, label, own):
    rows = "".join(f"{n},P{n},{20 + n % 7},{'ab'[n % 2]},{n % 3}\n" for n in CLUB)
    data = own(lines("{u} {v}"), f"{header}\n{rows}", label=label)
    assert (data.encoding.feature_names, data.class_names) == (["age"], ("a", "b"))
    assert np.array_equal(adjacency(data), LINKS)


def test_the_ids_column_is_the_one_that_the_edges_use(own, refusal):
    rows = "".join(f"{900 + n},{n},{33 - n}\n" for n in CLUB)
    assert own(lines("{u} {v}"), "id,degree,new_id\n" + rows).node_ids[0] == "33"
    assert "(old_id, new_id)" in refusal(own, lines("{u} {v}"), "id,old_id,new_id\n" + rows)


def test_a_value_may_be_spelled_like_a_columns_name(own):
    data = own("1 2\n", "id,city,kind\n1,Rome,city\n2,Alba,town\n")
    assert data.node_ids.tolist() == ["1", "2"]
