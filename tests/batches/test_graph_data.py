"""Reading many graphs, against PyG's own reader and against each other."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from batches.molecules import graphs, write_csv, write_tu
from torch_geometric.io import read_tu_data

from gnnsna.cli.compose import dataset_config
from gnnsna.datasets.collection import stratified_folds
from gnnsna.datasets.load import load_data, load_dataset
from gnnsna.errors import InputError
from gnnsna.models.inputs import dense


def load(overrides, encoding=None):
    return load_dataset(dataset_config(overrides.split()), encoding)


def test_a_tu_folder_is_read_as_pyg_reads_it(tmp_path):
    ours = load(write_tu(tmp_path / "TOY", graphs()))
    theirs, slices, _ = read_tu_data(str(tmp_path / "TOY"), "TOY")
    np.testing.assert_array_equal(ours.starts, slices["x"])
    np.testing.assert_array_equal(dense(ours.features), theirs.x[:, [1, 2, 3, 0]])
    shifts = np.repeat(slices["x"][:-1], np.diff(slices["edge_index"]))
    np.testing.assert_array_equal(ours.graph.arcs, theirs.edge_index + shifts)
    np.testing.assert_array_equal(ours.per_graph.labels, theirs.y)
    assert ours.per_graph.class_names == ("-1", "1")


@pytest.mark.parametrize("ids_within_graphs", [True, False])
def test_tables_and_pyg_data_give_the_same_graphs(tmp_path, ids_within_graphs):
    tables = load(write_csv(tmp_path, graphs(), ids_within_graphs))
    data = load("dataset=pyg dataset._target_=batches.molecules.graphs")
    np.testing.assert_array_equal(tables.starts, data.starts)
    np.testing.assert_array_equal(tables.graph.arcs, data.graph.arcs)
    np.testing.assert_array_equal(dense(tables.features)[:, [1, 2, 3, 0]], dense(data.features))
    np.testing.assert_array_equal(tables.per_graph.labels, data.per_graph.labels)
    assert tables.per_graph.node_ids[:2].tolist() == ["m0", "m1"]
    assert tables.node_ids[1] == ("m0/1" if ids_within_graphs else "m0-1")
    assert load_data(graphs()).digest == data.digest


def test_new_graphs_get_the_columns_of_the_training_graphs(tmp_path):
    trained, (only_one_kind,) = load(write_tu(tmp_path / "TOY", graphs())), graphs(1)
    only_one_kind.x[:, :3] = only_one_kind.x.new_tensor([0, 0, 1])
    overrides = write_tu(tmp_path / "NEW", [only_one_kind])
    (tmp_path / "NEW" / "NEW_graph_labels.txt").unlink()
    np.testing.assert_array_equal(
        dense(load(overrides, trained.encoding).features), only_one_kind.x
    )


def test_ten_folds_test_each_labelled_graph_once_and_keep_the_classes_shares():
    strata = np.random.default_rng(0).choice([-1, 0, 1, 2], 503, p=[0.1, 0.6, 0.25, 0.05])
    folds, labelled = stratified_folds(strata), np.flatnonzero(strata >= 0).tolist()
    assert len(folds) == 10 and sorted(np.concatenate([f.test for f in folds])) == labelled
    for fold in folds:
        assert sorted([*fold.train, *fold.val, *fold.test]) == labelled
        for part in (fold.val, fold.test):
            sizes = np.bincount(strata[part], minlength=3)
            assert (np.abs(sizes - np.bincount(strata[labelled]) / 10) < 1).all()


def test_erricas_folds_are_taken_as_they_are(mirror):
    (folder,) = Path(mirror).glob("sunfanyunn/*/*/data/PROTEINS_full")
    (file,) = Path(mirror).glob("diningphil/**/PROTEINS_full_splits.json")
    dataset = load(f"dataset=tu dataset.folder={folder} dataset.folds={file}")
    assert (dataset.per_graph.num_nodes, *dataset.features.shape) == (1113, 43471, 3)
    for ours, theirs in zip(dataset.per_graph.splits, json.loads(file.read_text()), strict=True):
        (inner,) = theirs["model_selection"]
        expected = map(sorted, (inner["train"], inner["validation"], theirs["test"]))
        assert [part.tolist() for part in vars(ours).values()] == list(expected)


def fold(train, validation, test):
    return json.dumps(
        [{"test": test, "model_selection": [{"train": train, "validation": validation}]}]
    )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("TOY_A.txt", "1, 2\n0, 1\n", "row 2: .0, 1. is not within 1 to"),
        ("TOY_A.txt", "1, 2\n1, 300\n", "nodes 0 and 299, which are in different graphs"),
        ("TOY_A.txt", "1, 2\nx, 1\n", "Cannot read .*TOY_A.txt"),
        ("TOY_A.txt", "", "is empty"),
        ("TOY_graph_labels.txt", "1\n2\n", "has 2 rows.* one for each graph"),
        ("TOY_node_labels.txt", "1\n", "has 1 rows.* one for each node"),
        ("folds.json", "{}", "holds no folds"),
        ("folds.json", fold([0, 1], [2], [40]), "not among the graphs 0 to 39"),
        ("folds.json", fold([0, 1], [2], [1]), "puts a graph in more than one part"),
    ],
)
def test_a_faulty_folder_is_refused_in_one_line(tmp_path, name, text, message):
    overrides = write_tu(tmp_path / "TOY", graphs())
    (tmp_path / "TOY" / "folds.json").write_text(fold([0, 1], [2], [3]))
    (tmp_path / "TOY" / name).write_text(text)
    with pytest.raises(InputError, match=message):
        load(f"{overrides} dataset.folds={tmp_path}/TOY/folds.json")


def test_a_graph_with_two_labels_is_refused(tmp_path):
    overrides = write_csv(tmp_path, graphs())
    with (tmp_path / "atoms.csv").open("a") as file:
        file.write("\nm0,99,C,60,toxic")
    with pytest.raises(InputError, match="'toxic' in column label differs from an earlier row"):
        load(overrides)


def test_copies_of_a_graphs_label_and_identifiers_are_no_features(tmp_path):
    overrides = write_csv(tmp_path, graphs())
    clean, table = load(overrides), pd.read_csv(tmp_path / "atoms.csv")
    table["is_toxic"] = table["molecule"].str[1:].astype(int) % 2
    table["verdict"] = table["label"].str.upper()  # on one row of each graph
    table["atom_id"] = range(len(table))
    table.to_csv(tmp_path / "atoms.csv", index=False)
    assert load(overrides).digest == clean.digest
    assert load(f"{overrides} dataset.features=[mass,is_toxic]").features.shape[1] == 2


def test_class_codes_never_stand_in_for_a_tu_folders_attributes(tmp_path):
    overrides = write_tu(tmp_path / "TOY", graphs())
    np.savetxt(tmp_path / "TOY" / "TOY_graph_attributes.txt", np.arange(40) + 100.5)
    per_graph = load(overrides).per_graph
    assert per_graph.class_names == ("-1", "1")
    with pytest.raises(InputError, match="graph_attributes"):
        per_graph.require_values()
