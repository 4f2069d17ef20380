import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gnnsna.datasets.download import address_of, checksums

MANUAL = (Path(__file__).parents[2] / "docs" / "datasets.md").read_text()
SIZES = re.findall(r"^\| `(\w+)`" + r" \| ([\d,]+)" * 4, MANUAL, re.MULTILINE)


def test_the_manual_lists_every_dataset():
    configs = {path.stem for path in (Path(__file__).parents[2] / "conf/dataset").glob("*.yaml")}
    assert {row[0] for row in SIZES} == configs - {"csv", "pyg", "tu"}


@pytest.mark.parametrize("row", SIZES, ids=lambda row: row[0])
def test_sizes_and_types(row, load, request):
    if row[0] not in ("sbm", "karate"):
        request.getfixturevalue("mirror")
    data = load(row[0])
    sizes = [data.num_nodes, data.graph.num_arcs, data.features.shape[1], data.num_classes]
    assert [f"{size:,}" for size in sizes] == list(row[1:])
    assert data.name == row[0]
    assert data.features.dtype == np.float32
    assert data.labels.dtype == data.graph.arcs.dtype == np.int64
    for split in data.splits:
        nodes = np.concatenate([split.train, split.val, split.test])
        assert len(set(nodes)) == len(nodes)


@pytest.mark.parametrize(
    ("name", "loops", "classes"),
    [
        ("texas", 16, [33, 1, 18, 101, 30]),
        ("wisconsin", 16, [10, 70, 118, 32, 21]),
        ("cornell_2021", 3, [33, 1, 18, 101, 30]),
        ("cornell", 0, [38, 16, 30, 82, 17]),
        ("twitch_pt", 1912, [1251, 661]),
        ("minesweeper", 0, [8000, 2000]),
        ("facebook", 179, [6495, 6880, 5768, 3327]),
    ],
)
def test_self_loops_and_class_sizes(name, loops, classes, load, mirror):
    data = load(name)
    assert np.equal(*data.graph.arcs).sum() == loops
    assert np.bincount(data.labels).tolist() == classes


@pytest.mark.parametrize(
    ("name", "settings", "kind", "arguments", "folder", "files"),
    [
        ("cora", {}, "Planetoid", ["cora"], "cora", r"ind\.cora"),
        ("citeseer", {}, "Planetoid", ["citeseer"], "citeseer", r"ind\.citeseer"),
        ("pubmed", {}, "Planetoid", ["pubmed"], "pubmed", r"ind\.pubmed"),
        ("cora", {"split": "geom"}, "Planetoid", ["cora", "geom-gcn"], "cora/geom-gcn", "cora"),
        ("texas", {}, "WebKB", ["texas"], "texas", "texas"),
        ("chameleon", {}, "WikipediaNetwork", ["chameleon"], "chameleon/geom_gcn", "chameleon"),
        ("actor", {}, "Actor", [], "", "film"),
        ("airports_usa", {"directed": True}, "Airports", ["usa"], "usa", "usa-airports"),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_equals_what_pyg_parses(
    name, settings, kind, arguments, folder, files, load, mirror, tmp_path, monkeypatch
):
    from torch_geometric import datasets

    raw = tmp_path / folder / "raw"
    raw.mkdir(parents=True)
    for address in filter(re.compile(files).search, checksums()):
        shutil.copy(Path(mirror, address), raw)
    monkeypatch.setattr(getattr(datasets, kind), "download", lambda _: pytest.fail("no raw file"))
    theirs = getattr(datasets, kind)(str(tmp_path), *arguments)[0]
    ours = load(name, **settings)

    assert sorted(ours.graph.arcs.T.tolist()) == sorted(theirs.edge_index.T.tolist())
    assert np.array_equal(ours.features.toarray(), theirs.x)
    assert np.array_equal(ours.labels, theirs.y)
    for part in ("train", "val", "test") if "train_mask" in theirs else ():
        masks = theirs[f"{part}_mask"].reshape(ours.num_nodes, -1).T
        for split, mask in zip(ours.splits, masks, strict=True):
            assert getattr(split, part).tolist() == mask.nonzero().ravel().tolist()


@pytest.mark.parametrize("name", ["minesweeper", "tolokers"])
def test_heterophilous_graphs_equal_what_pyg_parses(name, load, mirror, tmp_path):
    from torch_geometric.datasets import HeterophilousGraphDataset

    (tmp_path / name / "raw").mkdir(parents=True)
    shutil.copy(Path(mirror, address_of(f"{name}.npz")), tmp_path / name / "raw")
    theirs, ours = HeterophilousGraphDataset(str(tmp_path), name)[0], load(name)
    assert np.array_equal(ours.graph.arcs, theirs.edge_index)
    assert np.array_equal(ours.features.toarray(), theirs.x) and not ours.bag_of_words
    assert np.array_equal(ours.labels, theirs.y)
    for split, mask in zip(ours.splits, theirs.val_mask.T, strict=True):
        assert split.val.tolist() == mask.nonzero().ravel().tolist()


def test_twitch_features_are_the_best_of_their_rank(load, mirror):
    from scipy.sparse import csr_array
    from scipy.sparse.linalg import svds

    words = json.loads(Path(mirror, address_of("PTBR.json")).read_text())
    bag = np.zeros((1912, 3170))
    for node, listed in words.items():
        bag[int(node), listed] = 1
    vectors, values, _ = svds(csr_array(bag), 5, rng=0)
    data = load("twitch_pt")
    assert np.allclose(abs(data.features[:, :5]), abs(vectors * values)[:, ::-1], atol=1e-3)
    assert not data.bag_of_words


def test_the_musae_and_airports_files_load_as_a_users_own(load, mirror, refusal):
    def files(edges, nodes):
        return {"edges": f"{mirror}/{address_of(edges)}", "nodes": f"{mirror}/{address_of(nodes)}"}

    twitch = files("PTBR_edges.csv", "PTBR_target.csv")
    data = load("csv", **twitch, id="new_id", label="mature")
    assert data.graph.num_arcs == 2 * 31_299
    assert np.array_equal(data.labels, load("twitch_pt").labels[data.node_ids.astype(int)])
    assert set(data.feature_columns) == {"days", "views", "partner"}
    assert "id: new_id" in " ".join(load("csv", **twitch, label="mature").notes)
    assert "all the ids (new_id)" in refusal(load, "csv", **twitch, id="id")

    data = load("csv", **files("usa-airports.edgelist", "labels-usa-airports.txt"))
    assert data.graph.digest == load("airports_usa").graph.digest
    assert np.array_equal(data.labels, load("airports_usa").labels)


def test_a_warm_load_is_light_and_has_the_same_digest(load, config, mirror):
    names = ["texas", "cora", "twitch_pt", "sbm"]
    digests = [load(name).digest for name in names]
    script = (
        "import sys; from gnnsna.datasets.load import load_dataset\n"
        f"print(*(load_dataset(c).digest for c in {list(map(config, names))}),"
        "*{'torch', 'torch_geometric', 'pandas', 'pooch', 'pyarrow'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == digests
