import re
import shutil
import subprocess
from functools import cache
from pathlib import Path

import pytest
from browser import CHROMIUM, assert_fits
from report.synthetic import make_record, save, table

from gnnsna.cli import compose
from gnnsna.cli.paper import main
from gnnsna.cli.recipes import choices, read_named
from gnnsna.errors import InputError
from gnnsna.experiment.store import Store


@pytest.fixture(autouse=True)
def expand_once(monkeypatch):
    """Composing is most of these tests' time, and each needs the same specs twice."""
    expand = cache(compose.expand)
    monkeypatch.setattr(
        compose, "expand", lambda words: expand(tuple(w for w in words if "output_dir" not in w))
    )


def built(root, name, score, *overrides):
    """The report of an experiment whose runs score `score(spec)`: test, validation, or None."""
    parts = read_named("experiment", name).get("include", [name])
    for spec in (s for part in parts for s in compose.expand([f"experiment={part}", *overrides])):
        if (scores := score(spec)) is not None:
            jitter = int(spec.key, 16) % 100 / 1e5
            save(Store(root), make_record(spec, *(value + jitter for value in scores)))
    assert main([name, *overrides, f"output_dir={root}", "--report-only"]) == 0
    return root / "paper" / Path(name).stem


def test_a_table_by_lambda(tmp_path):
    def score(spec):
        if spec.loss.name == "modularity" and spec.loss.lam == 0.1 and spec.split:
            return None
        return {0.3: (0.95, 0.5), 0.8: (0.84, 0.9)}.get(spec.loss.lam, (0.70, 0.7))

    folder = built(tmp_path, "na_table4", score, "datasets=[texas,cornell]")
    cornell, texas = table(folder, "verdicts_accuracy")
    assert (texas["λ"], texas["Published"], texas["Published: baseline"]) == (
        "0.8",
        "84.86",
        "76.22",
    )
    assert (texas["Agreement"], texas["Effect"]) == ("reproduced", "explained by the control")
    assert cornell["Agreement"] == "not published"
    pick = table(folder, "best_on_test")[0]
    assert (pick["Published: best λ"], pick["Ours: best λ"]) == ("0.8", "0.3")
    assert len(table(folder, "paper")) == len(table(folder, "agreement_accuracy")) == 11
    text = (folder / "report.md").read_text("utf-8")
    assert "Missing: 4 of 5 runs of texas fsgnn modularity λ=0.1." in text
    assert "Not a reproduction" not in text
    assert "gnnsna paper na_table4 'datasets=[texas,cornell]'" in text
    if CHROMIUM:
        assert "explained by the control" in assert_fits(folder / "report.html", tmp_path)
    if shutil.which("pdflatex"):
        subprocess.run(["pdflatex", "-interaction=batchmode", "report.tex"], cwd=folder, check=True)


def test_each_subset_has_its_published_figure_and_the_control_of_its_size(tmp_path):
    folder = built(
        tmp_path, "na_table11", lambda spec: [spec.loss.lam], "datasets=[cora]", "runs=2"
    )
    rows = table(folder, "verdicts_accuracy")
    assert len(rows) == 11 and all(float(row["Published"]) > 80 for row in rows)
    for row in rows:
        size = row["Loss"].count(",")
        assert float(row["Control"]) == pytest.approx(100 * size / (size + 1), abs=0.11)
    assert float(table(folder, "weights")[-1]["Weight of τ"]) == 0.2


def test_the_jaccard_figure_has_both_detectors_and_the_floor(tmp_path):
    folder = built(tmp_path, "na_figure2", lambda spec: [0.5], "datasets=[texas]")
    rows = table(folder, "ends")
    assert [row["Communities"] for row in rows] == ["Louvain", "Clauset-Newman-Moore"]
    assert [float(row["Noise floor"]) for row in rows] == [0.9, 0.9]
    assert float(rows[0]["Last epoch"]) == pytest.approx(0.54, abs=0.001)
    assert (folder / "figure_paper.pdf").read_bytes().startswith(b"%PDF")


def test_a_summary_of_transgnn(tmp_path):
    def score(spec):
        strong = spec.loss.view == "transitivity" and "sim_loss" not in spec.loss.terms
        return [0.811 + 0.02 * strong - spec.dataset["remove_edges"]]

    experiment = tmp_path / "some.yaml"
    experiment.write_text(
        "report: {paper: transgnn, title: Summary, kind: summary}\nsweeps: []\n"
        "include: [transgnn_table3, transgnn_figure1, transgnn_figure2]"
    )
    folder = built(tmp_path, str(experiment), score, "model=gcn", "datasets=[cora]", "runs=5")
    (row,) = table(folder, "summary")
    assert (row["Published"], row["Agreement"], row["Effect"]) == ("85.1", "differs", "gain")
    accuracy, noise, ablation = table(folder, "tally")
    assert accuracy["Agreement"] == "reproduced: 1, differs: 1"
    assert noise["Effect"] == "beats the baseline; no control: 8, gain: 3"
    assert ablation["Effect"] == "none detected: 3, gain: 1"
    first = table(folder.parent / "transgnn_figure1", "verdicts_accuracy")[0]
    assert (first["Edges"], round(float(first["Baseline"]))) == ("50% removed", 31)
    assert "Not a reproduction: run with model=gcn" in (folder / "report.md").read_text("utf-8")


def test_a_constant_predictor_is_marked_and_not_reproduced(tmp_path):
    overrides = ["model=gat", "datasets=[twitch_pt]", "runs=3"]
    for spec in compose.expand(["experiment=transgnn_table3", *overrides]):
        record = make_record(spec, 0.634 if spec.loss.terms else 0.63 + spec.seed / 100)
        record.facts["constant_prediction"] = float(bool(spec.loss.terms))
        save(Store(tmp_path), record)
    main(["transgnn_table3", *overrides, f"output_dir={tmp_path}", "--report-only"])
    folder = tmp_path / "paper/transgnn_table3"
    agreements = {row["Model"]: row["Agreement"] for row in table(folder, "agreement_accuracy")}
    assert agreements == {"GAT": "reproduced", "TransGAT": "constant predictor"}
    assert [row["twitch_pt remark"] for row in table(folder, "paper")] == ["", "constant predictor"]


@pytest.mark.parametrize("name", ["na_table5", "na_figure4", "transgnn_table4"])
def test_an_empty_store_gives_a_report_of_what_is_missing(tmp_path, name):
    main([name, "datasets=[cora]", "model=gcn", f"output_dir={tmp_path}", "--report-only"])
    assert re.search(
        r"Missing: (\d+) of \1 runs of cora",
        (tmp_path / "paper" / name / "report.md").read_text("utf-8"),
    )


def test_an_experiment_with_no_table_is_trained_and_reported_alone(tmp_path):
    experiment = tmp_path / "mine.yaml"
    experiment.write_text("sweeps: [[dataset=karate, 'loss=baseline,rescaled', 'seeds=[0,1]']]")
    (other,) = compose.expand(["dataset=karate", "seeds=7"])
    save(Store(tmp_path), make_record(other, 0.5))
    overrides = ["train.epochs=2", "measures.scopes=[]", "mlflow=false", "workers=1"]
    assert main([str(experiment), *overrides, f"output_dir={tmp_path}"]) == 0
    rows = table(tmp_path / "paper/mine", "scores_auc")
    assert [(row["Loss"], row["Runs"]) for row in rows] == [
        ("baseline", "2"),
        ("rescaled λ=0.5", "2"),
    ]


def test_the_tables_of_graphs_match_the_paper(tmp_path, mirror):
    for name in ("transgnn_table1", "transgnn_table2"):
        main([name, "datasets=[airports_usa]", "model=gcn", f"output_dir={tmp_path}"])
    (sizes,) = table(tmp_path / "paper/transgnn_table1", "paper")
    assert (sizes["Arcs: as stored"], sizes["Published, where it differs"]) == ("13599", "train 65")
    (arcs,) = table(tmp_path / "paper/transgnn_table2", "paper")
    assert (arcs["Agreement"], arcs["Ours: not adjacent in G"]) == ("reproduced", "1064")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["na_table13"], "choose from"),
        (["na_figure3", "datasets=[pubmed]"], "none of these datasets"),
        (["na_table4", "train.lr=0.1,0.2"], "no place for"),
        (["paper", "dataset=cora"], "datasets="),
    ],
)
def test_bad_input(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        main([*arguments, f"output_dir={tmp_path}"])


def test_every_result_has_a_make_target_and_is_part_of_its_paper():
    text = (Path(__file__).parents[2] / "paper.mk").read_text("utf-8")
    targets = {name.replace("-", "_") for name in re.findall(r"^([\w-]+):.* ## ", text, re.M)}
    papers = read_named("experiment", "paper")["include"]
    results = {name for paper in papers for name in read_named("experiment", paper)["include"]}
    assert results == {n for n in choices("experiment") if n.startswith(("na_", "transgnn_"))}
    assert targets == {"paper", "paper_quick", *papers, *results}
