import shutil
import subprocess
from dataclasses import replace
from html.parser import HTMLParser

import numpy as np
import pytest
from browser import assert_fits, needs_chromium
from report.synthetic import (
    BASELINE,
    cells_in,
    changed,
    failed,
    make_record,
    make_spec,
    measure_loss,
    records_around,
    save,
    stored,
    table,
    transgnn_loss,
)

from gnnsna.cli.report import main
from gnnsna.errors import InputError
from gnnsna.experiment.ledger import Ledger
from gnnsna.experiment.results_csv import update_results_csv
from gnnsna.experiment.store import Store, write_run
from gnnsna.report import glossary
from gnnsna.report.charts import MOST_CHARTS, MOST_LINES
from gnnsna.report.document import Chart
from gnnsna.report.filters import filtered_cells
from gnnsna.report.formats import markdown_text
from gnnsna.report.labels import CellLabels
from gnnsna.report.sweep import sweep_report
from gnnsna.settings import LossSettings

NAMES = ["=1+1", "<script>document.title='x'</script>", r"[a] \b{c} 5% & $d_e^f$ #|~ é -- 图"]
NOTE = "<img src=x onerror=alert(1)> has \\input{x} **few** edges."


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.addresses = set(), [], []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.addresses += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text)


def report_on(root, *groups, **options):
    return sweep_report("", cells_in(stored(root, *groups)), Store(root), repr, **options)


def charts_of(report):
    return {part.name: part for part in report.parts if isinstance(part, Chart)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("outputs")
    losses = {0.8: BASELINE, 0.9: measure_loss("jaccard", 0.5), 0.7: measure_loss("rescaled", 0.5)}
    for name in NAMES:
        for mean, loss in losses.items():
            records = records_around(mean, loss, dataset=name, model=NAMES[1])
            stored(root, changed(records, notes=[NOTE], constant_scores={"test/accuracy": 0.3}))
    long = {"lr": 0.0123456, "weight_decay": 0.000123456, "row_normalize": True, "patience": 50}
    for model in NAMES[::2]:
        stored(root, records_around(0.6, dataset=NAMES[0], model=model, **long))
    broken = records_around(0.5, transgnn_loss(), dataset=NAMES[0], model=NAMES[1], **long)
    for record in broken[2:]:
        Ledger(Store(root)).note_failure(failed(record, NOTE))
    stored(root, broken[:2])
    main([str(root), "--against", NAMES[1]])
    return root / "report"


def test_a_cell_is_the_mean_of_the_runs_that_it_names(folder):
    store = Store(folder.parent)
    rows = [row for row in table(folder, "verdicts_accuracy") if "jaccard" in row["Loss"]]
    assert [row["Effect"] for row in rows] == ["gain"] * 3
    for row in rows:
        for column in ("Ours", "Baseline", "Control"):
            ids = row[f"{column} run ids"].split()
            scores = [store.record(run).scores["test/accuracy"] for run in ids]
            assert len(scores) == 8
            assert float(row[column]) == pytest.approx(100 * sum(scores) / 8)
        assert float(row["Over baseline low"]) < 10.3 and float(row["Over baseline high"]) > 9.7


def test_a_number_opens_its_runs_split_seed_and_score(folder):
    store = Store(folder.parent)
    texts = Page((folder / "report.html").read_text("utf-8")).texts
    lines = next(text for text in texts if text.startswith("split  seed")).splitlines()[1:]
    assert len(lines) == 8
    for split, seed, score, run_id in map(str.split, lines):
        run = store.record(run_id)
        assert (int(split), int(seed)) == (run.settings["split"], run.settings["seed"])
        assert score == f"{100 * run.scores['test/accuracy']:.1f}"


def test_failures_are_counted_and_notes_appear(folder):
    (row,) = (row for row in table(folder, "scores_accuracy") if row["Loss"] == "transgnn")
    assert (row["Runs"], row["Failed"]) == ("2", "6")
    texts = Page((folder / "report.html").read_text("utf-8")).texts
    assert "6 of 96 runs failed, and their cells are not judged." in texts
    assert f"{NOTE} (72 runs)" in texts


def test_every_column_and_verdict_is_explained(folder):
    texts = Page((folder / "report.html").read_text("utf-8")).texts
    for name in ("against", "verdicts_accuracy", "choices", "scores_accuracy"):
        rows = table(folder, name)
        for column in rows[0]:
            if not column.endswith((" low", " high", " is", " remark", " run ids")):
                assert glossary.COLUMNS[glossary.entry_of(column)] in texts
        for verdict in {row.get("Effect") or row.get("Outcome") for row in rows} - {None}:
            assert glossary.VERDICTS[verdict] in texts


def test_the_page_is_self_contained_and_names_stay_text(folder):
    page = Page((folder / "report.html").read_text("utf-8"))
    assert "img" in page.tags and "script" not in page.tags
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    assert set(NAMES) <= set(page.texts)


def test_names_stay_text_in_csv_and_markdown(folder):
    escaped = {"'=1+1", *NAMES[1:]}
    assert {row["Dataset"] for row in table(folder, "scores_accuracy")} == escaped
    assert escaped <= table(folder, "leaderboard")[0].keys()
    assert markdown_text("a_b _c_ <i>|*\n[x](y)") == r"a_b \_c\_ \<i\>\|\* \[x\](y)"
    assert "<img" not in (folder / "report.md").read_text("utf-8").replace(r"\<", "")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(folder, tmp_path):
    command = ["pdflatex", "-halt-on-error", f"-output-directory={tmp_path}", "report.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-2000:]


@needs_chromium
def test_the_page_fits_a_laptop_and_a_phone_and_shows_the_names(folder, tmp_path):
    text = assert_fits(folder / "report.html", tmp_path)
    assert all(name in text for name in [*NAMES, NOTE])


def test_one_run(tmp_path, capsys):
    stored(tmp_path, records_around(0.8, seeds=1, noise=0))
    main([f"output_dir={tmp_path}"])
    assert capsys.readouterr().out.startswith(
        "On toy, over 1 seed, gcn reaches a test accuracy of 80.0%."
    )
    assert len(table(tmp_path / "report", "scores_accuracy")) == 1
    assert (tmp_path / "report/figure_curves_1.pdf").exists()


def test_nothing_but_failures(tmp_path, capsys):
    for record in records_around(0.8, transgnn_loss(), seeds=2):
        Ledger(Store(tmp_path)).note_failure(failed(record))
    main([str(tmp_path)])
    assert "Failed: 2 of 2 runs of toy gcn transgnn. The first said" in capsys.readouterr().out


def test_each_task_is_judged_by_its_own_score(tmp_path, no_figures):
    for task, means in (("link", (0.8, 0.9)), ("node", (0.8, 0.8)), ("regression", (80, 90))):
        losses = zip(means, (BASELINE, transgnn_loss()), strict=True)
        stored(tmp_path, *(records_around(mean, loss, task=task) for mean, loss in losses))
    main([str(tmp_path)])
    rows = [table(tmp_path / "report", f"verdicts_{s}")[0] for s in ("auc", "accuracy", "rmse")]
    assert [(row["Dataset"], row["Effect"], round(float(row["Ours"]))) for row in rows] == [
        ("toy (link)", "beats the baseline; no control", 90),
        ("toy (node)", "none detected", 80),
        ("toy (regression)", "harm", 90),
    ]


def test_a_filtered_report_keeps_its_baselines_and_leaves_the_full_one_alone(tmp_path, no_figures):
    means = {"modularity": 0.9, "jaccard": 0.6, "rescaled": 0.8}
    groups = [records_around(mean, measure_loss(name, 0.5)) for name, mean in means.items()]
    stored(tmp_path, records_around(0.8), *groups)
    main([str(tmp_path)])
    full = {file: file.read_bytes() for file in (tmp_path / "report").iterdir()}
    main([str(tmp_path), "loss=modularity", "seed=0,1,2"])
    (row,) = table(tmp_path / "report-loss-modularity-seed-0-1-2", "verdicts_accuracy")
    assert (row["Effect"], row["Runs"], len(row["Baseline run ids"].split())) == ("gain", "3", 3)
    assert full == {file: file.read_bytes() for file in (tmp_path / "report").iterdir()}


def test_every_column_of_results_csv_is_a_filter(tmp_path):
    records = stored(tmp_path, records_around(0.8, measure_loss("jaccard", 0.5), seeds=2))
    update_results_csv(Store(tmp_path), print)
    shutil.copy(tmp_path / "results.csv", tmp_path / "table_results.csv")
    row = table(tmp_path, "results")[0]
    filters = {column: value for column, value in row.items() if value}
    (cell,), _, _ = filtered_cells(records, filters, Store(tmp_path))
    assert [run.id for run in cell.runs.values()] == [row["id"]]


def test_a_report_never_deletes_or_replaces_a_users_file(tmp_path, no_figures):
    stored(tmp_path, records_around(0.8), records_around(0.9, transgnn_loss()))
    thesis = tmp_path / "thesis"
    thesis.mkdir()
    mine = {thesis / name: name for name in ("figure_1.png", "table_survey.csv", "report.tex")}
    for path, text in mine.items():
        path.write_text(text)
    with pytest.raises(InputError, match="report.tex is in the way"):
        main([str(tmp_path), "--to", str(thesis)])
    assert {path: path.read_text() for path in thesis.iterdir()} == mine
    (thesis / "report.tex").unlink()
    main([str(tmp_path), "--to", str(thesis)])
    assert (thesis / "table_verdicts_accuracy.csv").exists()
    main([str(tmp_path), "loss=baseline", "--to", str(thesis)])
    assert not (thesis / "table_verdicts_accuracy.csv").exists()
    assert all(path.read_text() == path.name for path in list(mine)[:2])


def test_a_folder_of_the_first_release_is_updated(tmp_path, no_figures):
    stored(tmp_path, records_around(0.8))
    folder = tmp_path / "report"
    folder.mkdir()
    (folder / "report.html").write_text(
        "<h1>Runs in outputs</h1><li>Click an underlined number for the ids of its runs: ...</li>"
        '<section id="table_scores_auc">'
    )
    (folder / "report.md").write_text("# Runs in outputs\n")
    for name in ("table_scores_auc.csv", "table_survey.csv"):
        (folder / name).write_text("old")
    main([str(tmp_path)])
    assert "Leaderboard" in (folder / "report.md").read_text("utf-8")
    assert (folder / "table_survey.csv").exists() and not (folder / "table_scores_auc.csv").exists()


def test_labels_tell_cells_apart():
    both = ["modularity", "jaccard"]
    losses = [
        LossSettings("learnable", both, [0.4, 0.3, 0.3], learnable=True),
        LossSettings("learnable", both, [0.8, 0.1, 0.1], learnable=True),
        LossSettings("full", both, [0.8, 0.1, 0.1]),
        LossSettings("full", ["modularity", "clustering"], [0.8, 0.1, 0.1]),
        LossSettings("full", both, [0.8, 0.15, 0.05]),
        replace(transgnn_loss(), threshold=0.5),
        transgnn_loss(),
        transgnn_loss(weight=2.0),
    ]
    cells = cells_in(make_record(make_spec(x, lr=lr), 0.5) for x in losses for lr in (0.1, 0.2))
    assert len(set(map(CellLabels(cells).name, cells))) == 2 * len(losses)


def test_the_one_split_caveat_names_its_cell(tmp_path):
    report = report_on(tmp_path, records_around(0.8, splits=3), records_around(0.8, model="mlp"))
    (note,) = (note for note in report.notes if "that split alone" in note)
    assert "toy mlp baseline" in note and "gcn" not in note


def test_curves_overlay_the_swept_depth_and_draw_all_that_was_logged(tmp_path):
    logged = {"graph/effective_rank": 7.0, "lambda/task": 0.4}
    records = [
        save(Store(tmp_path), make_record(make_spec(model=model), 0.5), **logged)
        for model in ({"name": "resgcn", "layers": layers} for layers in (16, 2, 8))
    ]
    charts = charts_of(sweep_report("", cells_in(records), Store(tmp_path), repr))
    assert charts["sweep_1"].panels[0].lines[0].x.tolist() == [2, 8, 16]
    panels = {panel.title: panel for panel in charts["curves_1"].panels}
    for title in ("Validation loss", "Effective rank", "Learned λ: task"):
        assert [line.label for line in panels[title].lines] == [
            f"model.layers={layers}" for layers in (2, 8, 16)
        ]


def test_a_measure_of_epoch_0_alone_gets_no_panel(tmp_path):
    store = Store(tmp_path)
    record = save(store, make_record(make_spec(), 0.5))
    history = store.history(record.id) | {"graph/jaccard": (np.array([0]), np.array([1.0]))}
    write_run(store.folder(record.id), record, history)
    panels = charts_of(sweep_report("", cells_in([record]), store, repr))["curves_1"].panels
    assert [panel.title for panel in panels][1:3] == ["Modularity Q", "Clustering c_M"]


def test_a_series_keeps_its_colour(tmp_path):
    losses = [BASELINE, measure_loss("jaccard", 0.5), transgnn_loss()]
    groups = [records_around(0.8, loss, seeds=1) for loss in losses]
    groups += [records_around(0.8, loss, seeds=1, dataset="other") for loss in losses[1:]]
    charts = charts_of(report_on(tmp_path, *groups)).values()
    looks = {(x.label, x.color, x.style) for c in charts for p in c.panels for x in p.lines}
    assert len(charts) == 2 and len(looks) == len({color for _, color, _ in looks}) == 3


def test_many_settings_are_all_in_the_tables_and_the_curves_are_capped(tmp_path):
    rates = [step / 1000 for step in range(1, 11)]
    specs = [
        make_spec(loss, dataset=f"d{number}", lr=rate)
        for number in range(MOST_CHARTS + 1)
        for rate in rates
        for loss in (BASELINE, transgnn_loss())
    ]
    report = report_on(tmp_path, (make_record(spec, 0.5) for spec in specs))
    verdicts = next(part for part in report.tables if part.name == "verdicts_accuracy")
    assert len({(row["Dataset"], row["Settings"]) for row in verdicts.rows}) == len(specs) // 2
    charts = charts_of(report)
    assert len(charts) == 2 * MOST_CHARTS and len(charts["curves_1"].panels[0].lines) == MOST_LINES
    assert any("of 13 groups" in note for note in report.notes)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["nowhere"], "holds no runs"),
        (["dataset=cora"], "choose from toy"),
        (["colour=red"], "cannot be filtered by colour"),
        (["outputs", "cora"], "KEY=VALUE"),
    ],
)
def test_bad_input(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    stored("outputs", records_around(0.8, seeds=1))
    with pytest.raises(InputError, match=message):
        main(arguments)
    assert not (tmp_path / "nowhere").exists()
