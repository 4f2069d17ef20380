from dataclasses import replace

import pytest
from report.synthetic import (
    BASELINE,
    make_record,
    make_spec,
    measure_loss,
    records_around,
    transgnn_loss,
)

from gnnsna.report.cells import caveats, cells_of_records, cells_of_specs, newest_by_key
from gnnsna.report.pairing import by_context, contrasts_of
from gnnsna.report.verdicts import judge


def verdicts_of(*groups):
    cells = cells_of_records(record for group in groups for record in group)
    return judge([c for peers in by_context(cells) for c in contrasts_of(peers)], "accuracy")


@pytest.mark.parametrize(
    ("method", "control"),
    [
        (measure_loss("modularity", 0.8), measure_loss("rescaled", 0.8)),
        (transgnn_loss(), transgnn_loss("empty")),
    ],
)
@pytest.mark.parametrize(
    ("scores", "effect"),
    [
        ((0.80, 0.85, 0.80), "gain"),
        ((0.80, 0.85, 0.85), "explained by the control"),
        ((0.80, 0.85, 0.90), "explained by the control"),
        ((0.80, 0.75, 0.70), "harm"),
        ((0.80, 0.80, 0.70), "none detected"),
        ((0.80, 0.85, None), "beats the baseline; no control"),
        ((None, 0.85, 0.80), "no baseline"),
    ],
)
def test_effects(method, control, scores, effect):
    losses = zip(scores, (BASELINE, method, control), strict=True)
    (verdict,) = verdicts_of(*(records_around(mean, loss) for mean, loss in losses if mean))
    assert verdict.effect == effect


def test_one_pair_is_too_few():
    (verdict,) = verdicts_of(records_around(0.5, BASELINE, 1), records_around(0.9, transgnn_loss()))
    assert verdict.effect == "too few runs"


def test_runs_are_paired_by_seed_so_shared_noise_cancels():
    luck = [0.5, 0.9, 0.6, 0.8, 0.7]
    baseline = [make_record(make_spec(seed=seed), score) for seed, score in enumerate(luck)]
    method = [
        make_record(make_spec(transgnn_loss(), seed=seed), score + 0.01 + seed / 1e4)
        for seed, score in enumerate([*luck, 0.0])
    ]
    (verdict,) = verdicts_of(baseline, method)
    assert verdict.over_baseline.mean == pytest.approx(0.0102)
    assert verdict.baseline_p < 0.001


def test_lambda_is_chosen_on_validation_and_the_control_shares_it():
    scores = {0.2: (0.99, 0.70), 0.5: (0.60, 0.80), 0.8: (0.90, 0.75)}  # test, validation
    records = [
        make_record(make_spec(measure_loss(name, lam)), *(pair if name != "rescaled" else [lam]))
        for name in ("modularity", "rescaled")
        for lam, pair in scores.items()
    ]
    (verdict,) = verdicts_of(records)
    assert verdict.contrast.method.lam == verdict.contrast.control.lam == 0.5


def test_lambda_is_chosen_on_the_splits_that_all_have():
    scores = {(0.2, 0): 0.6, (0.2, 1): 0.99, (0.8, 0): 0.7}
    (verdict,) = verdicts_of(
        make_record(make_spec(measure_loss("jaccard", lam), split), score)
        for (lam, split), score in scores.items()
    )
    assert verdict.contrast.method.lam == 0.8


def test_lambda_0_serves_as_the_baseline():
    (verdict,) = verdicts_of(
        *(records_around(0.8, measure_loss("jaccard", lam)) for lam in (0, 0.5))
    )
    assert verdict.contrast.baseline.lam == 0


def test_other_settings_are_never_compared_across():
    verdicts = verdicts_of(
        records_around(0.5, BASELINE, lr=0.1),
        records_around(0.5, transgnn_loss(), lr=0.1),
        records_around(0.9, transgnn_loss(), lr=0.2),
        records_around(0.9, transgnn_loss(), lr=0.1, dataset="other"),
        records_around(0.9, replace(transgnn_loss(), unsupervised=True), lr=0.1),
    )
    assert sorted(v.effect for v in verdicts) == [*["no baseline"] * 3, "none detected"]


@pytest.mark.parametrize(
    ("method", "control"),
    [
        (measure_loss("modularity", 0.1), measure_loss("rescaled", 0.7)),
        (transgnn_loss(weight=0.3), transgnn_loss("graph", weight=2.0)),
    ],
)
def test_tuned_runs_pair_despite_their_own_hyperparameters(method, control):
    (verdict,) = verdicts_of(
        records_around(0.80, BASELINE, recipe="tuned", lr=0.1),
        records_around(0.90, method, recipe="tuned", lr=0.2),
        records_around(0.85, control, recipe="tuned", lr=0.3),
        records_around(0.95, BASELINE, lr=0.2),
    )
    assert verdict.effect == "gain"
    assert verdict.over_control.mean == pytest.approx(0.05, abs=0.005)


def test_the_stronger_of_two_controls_is_used():
    views = {"transitivity": 0.85, "empty": 0.80, "random": 0.85}
    verdicts = verdicts_of(
        records_around(0.8, BASELINE),
        *(records_around(mean, transgnn_loss(view)) for view, mean in views.items()),
    )
    (ours,) = (v for v in verdicts if v.contrast.method.settings["loss.view"] == "transitivity")
    assert ours.effect == "explained by the control"


def test_holm_corrects_across_the_table():
    def dataset(name):
        return records_around(0.8, BASELINE, dataset=name) + records_around(
            0.803, transgnn_loss(), dataset=name
        )

    verdicts = verdicts_of(*map(dataset, "abc"))
    strongest = min(verdicts, key=lambda verdict: verdict.over_baseline.p)
    assert strongest.baseline_p == pytest.approx(3 * strongest.over_baseline.p)


def test_the_newest_run_wins_and_mixtures_and_gaps_are_named():
    specs = [make_spec(seed=seed) for seed in range(3)]
    records = [
        make_record(specs[0], 0.9, code="new", data="edited", finished=2),
        make_record(specs[0], 0.1, code="old", finished=1),
        make_record(specs[1], 0.7, code="old", finished=1),
    ]
    (cell,) = cells_of_specs(specs, newest_by_key(records))
    assert cell.estimate("test/accuracy").mean == pytest.approx(0.8)
    missing, code, data, one_split = caveats([cell])
    assert missing == "Missing: 1 of 3 runs of toy gcn baseline."
    assert "new, old" in code and "data, edited" in data and "that split alone" in one_split
