"""Which runs count, when the data or the code has changed."""

import numpy as np
import pytest
from report.synthetic import (
    BASELINE,
    cells_in,
    changed,
    failed,
    make_record,
    make_spec,
    records_around,
    stored,
    table,
    transgnn_loss,
    verdicts_of,
    with_term,
)

from gnnsna.cli import report, train
from gnnsna.experiment.ledger import Ledger
from gnnsna.experiment.store import Store
from gnnsna.report.cells import cells_of_specs
from gnnsna.report.labels import CellLabels
from gnnsna.report.notes import caveats

pytestmark = pytest.mark.usefixtures("no_figures")
OWN_MODEL = {"name": "Net", "_target_": "mine.Net"}


def graph_at(folder, mean, loss=BASELINE, typed="e.csv", **fields):
    """Runs on a user's file. Without a folder they are as format 1 stored them."""
    records = records_around(mean, loss, dataset={"name": "csv", "edges": typed})
    return changed(records, files={"edges": f"{folder}/e.csv"} if folder else {}, **fields)


def test_editing_labels_and_restoring_them_reports_what_training_last_said(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labels = np.arange(60) % 2
    (tmp_path / "e.csv").write_text(
        "source,target\n" + "".join(f"{n},{n + 2}\n" for n in range(58))
    )

    def trained_on(classes, edges):
        rows = [f"{n},{'ab'[c]},{labels[n] + n / 600}\n" for n, c in enumerate(classes)]
        (tmp_path / "n.csv").write_text("id,label,x\n" + "".join(rows))
        files = ["dataset=csv", f"dataset.edges={edges}", "dataset.nodes=n.csv"]
        quick = ["train.epochs=3", "measures.scopes=[]", "mlflow=false", "workers=1", "keep=none"]
        assert train.main([*files, "model=mlp", "recipe=paper", *quick]) == 0
        return set(Store("outputs").ids())

    first = trained_on(labels, "e.csv")
    both = trained_on(np.random.default_rng(0).permutation(labels), "e.csv")
    assert trained_on(labels, "./e.csv") == both and len(both) == 2
    report.main([])
    (row,) = table(tmp_path / "outputs/report", "leaderboard")[:1]
    assert {row["csv run ids"]} == first
    assert "Set aside: 1 run on csv" in (tmp_path / "outputs/report/report.md").read_text("utf-8")


@pytest.mark.parametrize("field", ["data", "code"])
def test_the_version_last_asked_for_counts_and_a_filter_shows_the_other(tmp_path, capsys, field):
    first = changed(records_around(0.9, model=OWN_MODEL), finished=1, **{field: "first"})
    second = changed(records_around(0.3, model=OWN_MODEL, seeds=9), finished=2, **{field: "second"})
    stored(tmp_path, first, second)
    Ledger(Store(tmp_path)).note_request(record.id for record in first)
    report.main([str(tmp_path)])
    assert "Set aside: 9 runs on toy" in (said := capsys.readouterr().out)
    assert f"{field}=second" in said
    report.main([str(tmp_path), f"{field}=second"])
    for folder, mean, runs in (("report", 90, "8"), (f"report-{field}-second", 30, "9")):
        (row,) = table(tmp_path / folder, "scores_accuracy")
        assert (round(float(row["Test: accuracy"])), row["Runs"]) == (mean, runs)


def test_a_baseline_on_old_labels_is_no_baseline():
    old = graph_at("/a", 0.5, data="old", finished=1)
    (verdict,) = verdicts_of(old, graph_at("/a", 0.8, transgnn_loss(), data="new", finished=2))
    assert verdict.effect == "no baseline"


@pytest.mark.parametrize("folders", [("/work/north", "/work/south"), (None, None)])
def test_two_graphs_with_the_same_file_names_stay_two_datasets(folders):
    north, south = folders
    groups = [
        graph_at(north, 0.5, data="northern"),
        graph_at(south, 0.9, data="southern"),
        graph_at(south, 0.9, transgnn_loss(), data="southern"),
    ]
    cells = cells_in(*groups)
    expected = ["north", "south"] if north else ["data northe", "data southe"]
    assert sorted({CellLabels(cells).dataset(c) for c in cells}) == [f"csv ({e})" for e in expected]
    assert [verdict.effect for verdict in verdicts_of(*groups)] == ["none detected"]


def test_the_same_content_is_one_dataset_wherever_it_lies():
    baseline = graph_at(None, 0.5, typed="data/e.csv")
    (verdict,) = verdicts_of(baseline, graph_at("/moved", 0.8, transgnn_loss()))
    assert verdict.effect == "beats the baseline; no control"


def test_a_run_of_format_1_is_set_aside_once_its_file_is_known_to_have_changed():
    old = graph_at(None, 0.5, data="first", code="released")
    same = graph_at("/a", 0.5, data="first", finished=1)
    assert [c.data for c in cells_in(old, same, graph_at("/a", 0.9, data="2", finished=2))] == ["2"]


def test_a_baseline_from_an_earlier_model_file_is_no_baseline():
    def runs(mean, loss, code, model_code, finished):
        records = records_around(mean, loss, model=OWN_MODEL)
        return changed(records, code=code, versions={"model_code": model_code}, finished=finished)

    baseline, term = runs(0.5, BASELINE, "a", "first", 1), with_term(BASELINE)
    for method, effect in (
        (runs(0.8, transgnn_loss(), "b", "second", 2), "no baseline"),
        (runs(0.8, term, "c", "second", 2), "no baseline"),
        (runs(0.8, term, "d", "first", 2), "beats the baseline; no control"),
    ):
        assert [verdict.effect for verdict in verdicts_of(baseline, method)] == [effect]


def test_a_failure_hides_the_earlier_version_that_worked():
    worked = records_around(0.9, model=OWN_MODEL)
    (cell,) = cells_in(worked, map(failed, changed(worked, code="edited", finished=1)))
    assert (len(cell.runs), len(cell.failures)) == (0, 8)


def test_releases_mix_and_the_mixture_and_the_gaps_are_named():
    specs = [make_spec(seed=seed) for seed in range(3)]
    records = [
        make_record(specs[0], 0.1, code="old"),
        make_record(specs[1], 0.7, code="old"),
        make_record(specs[0], 0.9, code="new"),
    ]
    (cell,), versions = cells_of_specs(specs, records)
    assert cell.estimate("test/accuracy").mean == pytest.approx(0.8)
    assert versions.other_code == records[:1]
    missing, code, one_split = caveats([cell], CellLabels([cell]))
    assert missing == "Missing: 1 of 3 runs of toy gcn baseline."
    assert "new and old" in code and "that split alone" in one_split
