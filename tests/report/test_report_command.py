import csv
import os
import shutil
import subprocess
from html.parser import HTMLParser

import pytest
from report.synthetic import (
    BASELINE,
    make_record,
    make_spec,
    measure_loss,
    records_around,
    save,
    transgnn_loss,
)

from gnnsna.cli.report import main
from gnnsna.errors import InputError
from gnnsna.experiment.store import Store
from gnnsna.report.cells import cells_of_records
from gnnsna.report.document import Chart
from gnnsna.report.formats import markdown_text
from gnnsna.report.sweep import MOST_CHARTS, sweep_report

NAMES = ["=1+1", "<script>document.title='x'</script>", r"[a] \b{c} 5% & $d_e^f$ #|~ é -- 图"]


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


def stored(root, *groups):
    store = Store(root)
    return [save(store, record) for group in groups for record in group]


def rows_of(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("outputs")
    losses = {0.8: BASELINE, 0.9: measure_loss("jaccard", 0.5), 0.7: measure_loss("rescaled", 0.5)}
    for name in NAMES:
        stored(root, *(records_around(mean, loss, dataset=name) for mean, loss in losses.items()))
    main([str(root)])
    return root / "report"


def test_a_cell_is_the_mean_of_the_runs_that_it_names(folder):
    store = Store(folder.parent)
    rows = rows_of(folder / "table_verdicts_accuracy.csv")
    assert [row["Effect"] for row in rows] == ["gain"] * 3
    for row in rows:
        for column in ("Ours", "Baseline", "Control"):
            ids = row[f"{column} run ids"].split()
            scores = [store.record(run).scores["test/accuracy"] for run in ids]
            assert len(scores) == 8
            assert float(row[column]) == pytest.approx(100 * sum(scores) / 8)
        assert float(row["Over baseline low"]) < 10.3 and float(row["Over baseline high"]) > 9.7


def test_the_page_is_self_contained_and_names_stay_text(folder):
    page = Page((folder / "report.html").read_text("utf-8"))
    assert "img" in page.tags and "script" not in page.tags
    assert all(address.startswith("data:") for address in page.addresses)
    assert set(NAMES) <= set(page.texts)


def test_names_stay_text_in_csv_and_markdown(folder):
    names = {row["Dataset"] for row in rows_of(folder / "table_scores_accuracy.csv")}
    assert names == {"'=1+1", *NAMES[1:]}
    assert markdown_text("a_b _c_ <i>|*\n[x](y)") == r"a_b \_c\_ \<i\>\|\* \[x\](y)"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles(folder, tmp_path):
    command = ["pdflatex", "-halt-on-error", f"-output-directory={tmp_path}", "report.tex"]
    done = subprocess.run(command, cwd=folder, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0, done.stdout[-2000:]


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_a_browser_shows_the_names_and_runs_none(folder, tmp_path):
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking"
    flags += " disable-component-update disable-sync dump-dom"
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        flags += " no-sandbox"
    command = ["chromium", *(f"--{flag}" for flag in flags.split()), f"--user-data-dir={tmp_path}"]
    address = (folder / "report.html").as_uri()
    shown = subprocess.run([*command, address], capture_output=True, check=True, timeout=120)
    page = Page(shown.stdout.decode())
    assert set(NAMES) <= set(page.texts) and "script" not in page.tags


def test_one_run(tmp_path, capsys):
    stored(tmp_path, records_around(0.8, BASELINE, seeds=1))
    main([f"output_dir={tmp_path}"])
    assert "A verdict needs" in capsys.readouterr().out
    assert len(rows_of(tmp_path / "report/table_scores_accuracy.csv")) == 1
    assert (tmp_path / "report/figure_curves_1.pdf").exists()


def test_link_runs_are_judged_by_auc_and_filters_replace_the_last_report(tmp_path):
    for task, score in (("link", 0.9), ("node", 0.8)):
        pair = {0.8: BASELINE, score + 1e-9: transgnn_loss()}
        stored(tmp_path, *(records_around(mean, loss, task=task) for mean, loss in pair.items()))
    main([str(tmp_path)])
    (link,) = rows_of(tmp_path / "report/table_verdicts_auc.csv")
    (node,) = rows_of(tmp_path / "report/table_verdicts_accuracy.csv")
    assert (link["Effect"], node["Effect"]) == ("beats the baseline; no control", "none detected")
    main([str(tmp_path), "task=link", "loss=baseline,transgnn", "train.lr=0.01"])
    assert not (tmp_path / "report/table_verdicts_accuracy.csv").exists()


def test_many_settings_are_all_in_the_tables_and_the_curves_are_capped(tmp_path):
    rates = [step / 1000 for step in range(1, 41)]
    losses = (BASELINE, transgnn_loss())
    records = stored(tmp_path, (make_record(make_spec(x, lr=r), r) for r in rates for x in losses))
    report = sweep_report("", cells_of_records(records), Store(tmp_path))
    assert {row["Settings"] for row in report.parts[0].rows} == {f"train.lr={r}" for r in rates}
    assert sum(isinstance(p, Chart) and bool(p.panels) for p in report.parts) == MOST_CHARTS
    assert any("of 40 groups" in note for note in report.notes)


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
    stored("outputs", records_around(0.8, BASELINE, seeds=1))
    with pytest.raises(InputError, match=message):
        main(arguments)
    assert not (tmp_path / "nowhere").exists()
