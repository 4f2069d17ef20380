import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from report.synthetic import (
    cells_in,
    changed,
    failed,
    make_record,
    make_spec,
    records_around,
    stored,
    table,
)
from scipy import stats

from gnnsna.cli.report import main
from gnnsna.errors import InputError
from gnnsna.report.labels import CellLabels
from gnnsna.report.leaderboard import columns_of, leaderboard_table

pytestmark = pytest.mark.usefixtures("no_figures")


def entries_of(*groups):
    cells = cells_in(*groups)
    return {
        row["Model"]: row["toy"]
        for row in leaderboard_table(columns_of(cells), CellLabels(cells)).rows
    }


def marks_of(*groups):
    return {model: entry.mark for model, entry in entries_of(*groups).items()}


def test_the_best_and_its_equals_are_bold_and_the_constant_has_a_row():
    means = {"gcn": 0.801, "gat": 0.8, "mlp": 0.6}
    constant = {"test/accuracy": 0.4}
    found = entries_of(
        *(
            changed(records_around(mean, model=model, noise=0.02), constant_scores=constant)
            for model, mean in means.items()
        )
    )
    assert {model: entry.bold for model, entry in found.items()} == {
        "gat": True,
        "gcn": True,
        "mlp": False,
        "constant prediction": False,
    }
    assert found["constant prediction"].value == pytest.approx(40)


def test_a_models_settings_are_chosen_on_validation():
    scores = {0.1: (0.99, 0.6), 0.2: (0.7, 0.8)}  # test, validation
    (entry,) = entries_of(make_record(make_spec(lr=lr), *s) for lr, s in scores.items()).values()
    assert entry.value == pytest.approx(70)


def test_one_lucky_run_and_the_survivors_of_failures_never_lead():
    survivors = records_around(0.99, model="gin")
    found = entries_of(
        records_around(0.8),
        records_around(0.7, model="mlp"),
        records_around(0.95, model="gat", seeds=1),
        survivors[:2],
        map(failed, survivors[2:]),
    )
    assert [found[model].mark for model in ("gcn", "mlp", "gat")] == ["best", "worse", "untested"]
    assert (found["gat"].remark, str(found["gin"])) == ("1 run", "6 of 8 failed")


def test_the_lower_error_leads():
    errors = {"gcn": 1200.0, "mlp": 3400.0}
    groups = (records_around(e, model=m, task="regression", noise=50) for m, e in errors.items())
    assert marks_of(*groups) == {"gcn": "best", "mlp": "worse"}


def simulated_marks(tables, datasets, models, splits, seeds, lead=0.0):
    """The marks of whole leaderboards, on graphs of 183 nodes that all splits draw on.

    Every model is right on a node with the same chance, plus `lead` for the first. On half of
    the nodes a cell is right or wrong in all its runs, and validation chooses one of two cells.
    """
    generator = np.random.default_rng(0)
    pairs = [(split, seed) for split in range(splits) for seed in range(seeds)]
    templates = cells_in(
        make_record(make_spec(dataset=f"d{d}", model=f"m{m}", lr=lr), 0.5)
        for d in range(datasets)
        for m in range(models)
        for lr in (0.1, 0.2)
    )
    record = replace(templates[0].runs[0, 0], facts={"num_train": 87, "num_test": 37})
    shift = np.array([lead * (cell.model == "m0") for cell in templates[: 2 * models]])
    for _ in range(tables):
        scores = []
        for _ in range(datasets):
            draws = generator.random((2 * models, len(pairs), 183))
            draws = np.where(generator.random(183) < 0.5 * (splits > 1), draws[:, :1], draws)
            correct = draws < generator.beta(2, 1, 183) + shift[:, None, None]
            order = np.repeat([generator.permutation(183) for _ in range(splits)], seeds, axis=0)
            correct = np.take_along_axis(correct, order[None], axis=2)
            scores += np.stack([correct[..., :59].mean(2), correct[..., 59:96].mean(2)], 2).tolist()
        cells = [
            replace(
                template,
                runs={
                    pair: type(record)(
                        **vars(record) | {"scores": {"val/accuracy": v, "test/accuracy": t}}
                    )
                    for pair, (v, t) in zip(pairs, rows, strict=True)
                },
            )
            for template, rows in zip(templates, scores, strict=True)
        ]
        yield [mark for column in columns_of(cells) for mark in column.marks.values()]


@pytest.mark.parametrize(
    ("datasets", "models", "splits", "seeds"), [(1, 2, 1, 5), (1, 5, 1, 10), (3, 4, 5, 1)]
)
def test_with_no_true_difference_about_5_percent_of_tables_or_fewer_mark_one(
    datasets, models, splits, seeds
):
    tables = 2000 // datasets // models
    false = sum("worse" in m for m in simulated_marks(tables, datasets, models, splits, seeds))
    assert stats.binomtest(false, tables, 0.05, alternative="greater").pvalue > 0.01


def test_a_large_true_lead_is_found():
    marks = list(simulated_marks(30, 1, 3, 1, 10, lead=0.25))
    assert marks.count(["best", "worse", "worse"]) >= 27


def test_against_gives_paired_and_corrected_tests(tmp_path, capsys):
    means = {"gcn": 0.8, "gat": 0.8, "gin": 0.9, "mlp": 0.6}
    groups = {model: records_around(mean, model=model) for model, mean in means.items()}
    stored(tmp_path, *groups.values())
    main([str(tmp_path), "--against", "gcn"])
    rows = {row["Model"]: row for row in table(tmp_path / "report", "against")}
    outcomes = {model: row["Outcome"] for model, row in rows.items()}
    assert outcomes == {"gat": "none detected", "gin": "better", "mlp": "worse"}
    scores = {m: [record.scores["test/accuracy"] for record in g] for m, g in groups.items()}
    p = {model: stats.ttest_rel(scores[model], scores["gcn"]).pvalue for model in rows}
    assert float(rows[min(p, key=p.get)]["p"]) == pytest.approx(3 * min(p.values()), rel=1e-6)
    assert "Significantly better than gcn: gin on toy" in capsys.readouterr().out
    with pytest.raises(InputError, match="gat, gcn, gin, mlp"):
        main([str(tmp_path), "--against", "sage"])


def test_the_latex_goes_into_a_paper_as_it_is(tmp_path):
    for place in ("north", "south", "east", "west", "centre"):
        for model, mean in (("gcn", 0.8), ("my_net", 0.7)):
            dataset = {"name": "csv", "edges": f"/home/me/{place}/e.csv"}
            groups = [records_around(mean, model=model, dataset=dataset, lr=r) for r in (0.1, 0.2)]
            stored(tmp_path, *(changed(group[:3], data=place) for group in groups))
    main([str(tmp_path)])
    text = (tmp_path / "report/table_leaderboard.tex").read_text("utf-8")
    assert "north" in text and not re.search(r"/|=|train\.lr|e\.csv", text)
    if not shutil.which("pdflatex"):
        pytest.skip("needs pdflatex")
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs}"
        r"\begin{document}\input{report/table_leaderboard}\end{document}"
    )
    command = ["pdflatex", "-halt-on-error", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, stdin=subprocess.DEVNULL)
    assert done.returncode == 0 and b"Overfull" not in done.stdout, done.stdout[-2000:]
