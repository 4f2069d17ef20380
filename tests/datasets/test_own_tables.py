import csv
import io
import re

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from gnnsna.datasets import limits
from gnnsna.datasets.own import features
from gnnsna.errors import InputError

EDGES = """source,target,weight
007,7,1.5
7,NA,2
NA,1e5,0.25
1e5,ann,1
ann,bob,3
bob,007,1
7,007,2.5
"""
NODES = """id,size,city,label,split
007,1.5,Rome,red,train
7,2,Oslo,blue,train
NA,-4,Rome,red,val
1e5,1200.5,Oslo,blue,test
ann,0,Rome,red,test
bob,3,Rome,,
"""


def header(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


def each_row(change):
    return lambda text: "".join(",".join(change(row.split(","))) + "\n" for row in text.split())


SAME = {
    "semicolons": lambda text: text.replace(",", ";"),
    "tabs": lambda text: text.replace(",", "\t"),
    "bars": lambda text: text.replace(",", "|"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": lambda text: re.sub(r"(\d+)\.(\d+)", r'"\1,\2"', text),
    "thousands": lambda text: text.replace("1200.5", '"1,200.5"'),
    "thousands points": lambda text: text.translate({44: ";", 46: ","}).replace("1200", "1.200"),
    "header case": header(str.upper),
    "header spaces": header(lambda line: " " + line.replace(",", " , ")),
    "bom and crlf": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "no last line break": str.rstrip,
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n  \n,,\n"),
    "title": lambda text: "Links from people to people by id\n\n" + text,
    "title with commas": lambda text: "Export, 2024, all\nOf, it, by, me, too\n" + text,
    "padded title": lambda text: "Report" + "," * text.split()[0].count(",") + "\n" + text,
    "comments": lambda text: "sep=,\n# made today, by me\n" + text + "# end\n",
    "quotes": each_row(lambda cells: [f'"{cell}"' for cell in cells]),
    "spaces and quotes": each_row(lambda cells: [f' "{cell}"' for cell in cells]),
    "trailing separator": each_row(lambda cells: [*cells, ""]),
    "pandas index": lambda text: "".join(
        f"{number or ''},{row}\n" for number, row in enumerate(text.split())
    ),
}


def test_the_clean_files(own):
    data = own(EDGES, NODES)
    assert data.node_ids.tolist() == ["007", "7", "NA", "1e5", "ann", "bob"]
    assert data.class_names == ("blue", "red")
    assert data.labels.tolist() == [1, 0, 1, 0, 1, -1]
    adjacency = data.graph.adjacency().toarray()
    assert np.array_equal(adjacency, adjacency.T)
    assert adjacency[0].tolist() == [0, 2, 0, 0, 0, 1]
    size = np.array([1.5, 2, -4, 1200.5, 0, 3])
    rome = np.array([1, 0, 1, 0, 1, 1])
    assert np.allclose(data.features.T, [(size - size.mean()) / size.std(), 1 - rome, rome])
    assert [nodes.tolist() for nodes in vars(data.split(0)).values()] == [[0, 1], [2], [3, 4]]
    assert "weight: weight" in data.notes[0]
    assert not data.published


@pytest.mark.parametrize("change", SAME)
def test_files_as_people_save_them(change, own):
    assert own(SAME[change](EDGES), SAME[change](NODES)).digest == own(EDGES, NODES).digest


@pytest.mark.parametrize(
    "text",
    [
        "10 2 0.5\n2 3 1\n",
        "# Nodes: 3, Edges: 2\n# From\tTo\n10\t2\t0.5\n2\t3\t1\n",
        "% sym\n  10   2  0.5 \n   2   3  1\n",
        "10 2 0,5\n2 3 1,0\n",
        "10,2,0.5\n2,3,1\n",
        "10,\t2,\t0.5\n2,\t3,\t1\n",
        "10\t2\t0.5\n2 3 1\n",
        "My graph\n\n10 2 0.5\n2 3 1\n",
        "user,friend,weight\n10,2,0.5\n2,3,1\n",
        "Weight,To,From\n0.5,2,10\n1,3,2\n",
        "10 2 {'weight': 0.5}\n2 3 {'kind': 'x', 'weight': 1}\n",
    ],
)
def test_edge_lists_alone(text, own):
    data = own(text, directed=True)
    assert data.node_ids.tolist() == ["2", "3", "10"]
    assert data.graph.arcs.tolist() == [[0, 2], [1, 0]]
    assert data.graph.weights.tolist() == [1, 0.5]
    assert data.splits == data.class_names == ()


@pytest.mark.parametrize(
    ("text", "edges"),
    [
        ("a b {}\nb c {}\n", 2),
        ("#x #y\n#y #z\n", 2),
        ("a b\nb to\nto c\n", 3),
        ("to be\nbe here\nhere to\n", 3),
        ("New York,Los Angeles\nLos Angeles,San Jose\n", 2),
        ("source a\nsource target\na target\n", 3),
        ("1 2\n", 1),
    ],
)
def test_no_edge_is_lost_to_a_header_or_comment(text, edges, own):
    assert own(text).graph.num_arcs == 2 * edges


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(st.text('a0,;"\t é#', min_size=1).map("x{}x".format), min_size=2, unique=True),
    st.sampled_from(",;\t"),
)
def test_any_id_survives(own, ids, separator):
    def written(rows):
        csv.writer(file := io.StringIO(), delimiter=separator).writerows(rows)
        return file.getvalue()

    edges = written([("source", "target"), *zip(ids, ids[1:], strict=False)])
    nodes = written([("id", "size"), *zip(ids, range(len(ids)), strict=True)])
    assert own(edges, nodes).node_ids.tolist() == ids


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.tuples(st.integers(0, 130), st.text(',;"\n #.1x', max_size=3)), max_size=4))
def test_a_damaged_file_loads_or_is_refused_in_one_line(own, damage):
    files = [EDGES, NODES]
    for place, text in damage:
        files[place % 2] = files[place % 2][:place] + text + files[place % 2][place + 2 :]
    try:
        assert np.isfinite(own(*files).features.sum())
    except InputError as error:
        assert "\n" not in str(error)


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("ann,bob", "\n\nann,zed", "edges.csv, row 8: 'zed' in column target is no node"),
        ("ann,bob", "ann,", "edges.csv, row 6: '' in column target is no id"),
        ("bob,3\n", "bob,-3\n", "edges.csv, row 6: '-3' in column weight"),
        ("bob,3\n", "bob,inf\n", "edges.csv, row 6: 'inf'"),
        ("bob,3\n", "bob,NaN\n", "edges.csv, row 6: 'NaN'"),
        ("bob,3\n", "bob,heavy\n", "edges.csv, row 6: 'heavy'"),
        ("bob,3\n", "bob,3,5\n", "edges.csv, row 6: 'ann,bob,3,5' has 4 cells"),
        ("bob,3,Rome", "7,3,Rome", "nodes.csv, row 7: '7' in column id repeats the id of row 3"),
        ("ann,0,", ",\nann,n.a.,", "nodes.csv, row 7: 'n.a.' in column size is not a number"),
        ("ann,0,", "ann,1e99,", "nodes.csv, row 6: '1e99'"),
        ("red,val", "red,later", "nodes.csv, row 4: 'later' in column split"),
        ("red,val", 'red,"val', "nodes.csv, row 4: a quote"),
        ("Rome,,\n", "Rome,,\nTotal,1203,,,\n", "row 8: 'Total'"),
        (",test", ",train", "no labelled test nodes"),
        ("id,size", "id,city", "two columns named city"),
    ],
)
def test_a_fault_names_the_file_and_the_row(old, new, words, own, refusal):
    assert words in refusal(own, EDGES.replace(old, new), NODES.replace(old, new))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"label": "team"}, "choose from size, city, label, split"),
        ({"features": ["label"]}, "dataset.features=label is no column"),
        ({"ignore": ["age"]}, "dataset.ignore has age"),
        ({"source": "target"}, "different columns"),
        ({"scaling": "log"}, "dataset.scaling"),
        ({"scaling": "bag_of_words"}, ">= 0"),
        ({"encoding": "nothing"}, "dataset.encoding"),
        ({"colour": 1}, "colour"),
    ],
)
def test_bad_settings(settings, words, own, refusal):
    assert words in refusal(own, EDGES, NODES, **settings)


def test_missing_and_empty_files(own, load, refusal):
    assert "dataset.edges=" in refusal(load, "csv")
    assert "is no file" in refusal(load, "csv", edges="absent.csv")
    assert "is empty" in refusal(own, "")
    assert "no edges" in refusal(own, "source,target\n")
    assert "add dataset.nodes" in refusal(own, EDGES, label="team")


def test_ambiguity_takes_a_setting(own, refusal):
    text = "source;target;weight\na;b;1,250\nb;c;2\n"
    assert "dataset.decimal" in refusal(own, text)
    assert own(text, decimal="comma").graph.weights[0] == 1.25
    assert own(text, decimal="point").graph.weights[0] == 1250
    assert "dataset.decimal" in refusal(own, "from;to;weight;km\na;b;1.250;0,5\n")

    text = "person,friend\nann,bob\nbob,cid\n"
    assert "dataset.edge_header" in refusal(own, text)
    assert (own(text, edge_header=True).num_nodes, own(text, edge_header=False).num_nodes) == (3, 5)

    nodes = "person,team\n1,red\n2,red\nx,red\n"
    assert "dataset.node_header" in refusal(own, "1 2\n2 x\n", nodes)
    assert own("1 2\n2 x\n", nodes, node_header=True).graph.num_arcs == 4

    text = "source,target\nZoë,bob\n".encode("cp1252")
    assert "dataset.encoding" in refusal(own, text)
    assert "Zoë" in own(text, encoding="cp1252").node_ids


def test_lookalikes_stay_apart_and_are_noted(own):
    data = own("source,target\nann,bob\nAnn,cid\n")
    assert data.num_nodes == 4
    assert any("'Ann' and 'ann'" in note for note in data.notes)


def ring(**columns):
    size = len(next(iter(columns.values())))
    rows = zip(["node", *range(size)], *([k, *v] for k, v in columns.items()), strict=True)
    edges = "".join(f"{node} {(node + 1) % size}\n" for node in range(size))
    return edges, "".join(",".join(map(str, row)) + "\n" for row in rows)


def test_labels(own):
    data = own(*ring(label=["10", "2", "2.0", "NA", ""] * 4))
    assert (data.class_names, data.labels[:5].tolist()) == (("2", "10"), [1, 0, 0, -1, -1])
    assert own(*ring(label=["EU", "NA"] * 5)).class_names == ("EU", "NA")
    assert own(*ring(label=[-1, 0, 1] * 5), unlabelled=[-1]).class_names == ("0", "1")


def test_what_never_becomes_a_feature(own):
    values, parts = list(range(12)), ["train", "train", "test"] * 4
    files = ring(ID=values, team=[0, 1] * 6, fold=parts, split=parts, size=values, code=[5, 9] * 6)
    data = own(*files, id="node", label="team", split_column="fold", categorical="code")
    assert data.feature_columns == ("size", "code", "code")
    split = data.split(0)
    assert len(split.val) == 2
    assert sorted([*split.train, *split.val]) == [n for n in values if n % 3 < 2]


def test_features_do_not_depend_on_labels(own):
    columns = {"size": [1, "", 3, 8] * 3, "city": ["a", "b", ""] * 4}
    one, other = (own(*ring(**columns, label=y)) for y in ([0, 1] * 6, [0, 1, 2] * 4))
    assert np.array_equal(one.features, other.features)
    assert one.features[1, 0] == 0  # a gap gets the mean


def test_mask_columns_are_a_split(own):
    masks = {
        f"{part}_mask": np.arange(6) // 2 == i for i, part in enumerate(["train", "val", "test"])
    }
    data = own(*ring(label=[0, 1] * 3, **masks))
    assert (data.split(0).val.tolist(), data.feature_columns) == ([2, 3], ())


def test_default_features_tell_nothing_of_the_edges(own, monkeypatch):
    assert np.array_equal(own("1 2\n2 3\n").features.toarray(), np.eye(3))
    monkeypatch.setattr(features, "ONE_HOT_NODES", 2)
    path, triangle = own("1 2\n2 3\n").features, own("1 2\n2 3\n3 1\n").features
    assert path.shape == (3, 64)
    assert np.array_equal(path, triangle)


@pytest.mark.parametrize("unit", limits.LIMITS)
def test_limits(unit, own, refusal, monkeypatch):
    monkeypatch.setitem(limits.LIMITS, unit, 5)
    assert f"{unit}, and the limit is 5" in refusal(own, EDGES, NODES)
