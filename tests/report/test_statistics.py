import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from report.synthetic import BASELINE, cells_in, make_record, make_spec, measure_loss
from scipy import stats

from gnnsna.report.pairing import Pairing
from gnnsna.report.statistics import Estimate, estimate, holm
from gnnsna.report.verdicts import GAIN, NONE_DETECTED, judge, three_way


def test_one_split_is_a_plain_t_test_over_seeds():
    values = np.random.default_rng(0).normal(0.3, 1, 12)
    found = estimate({(0, seed): value for seed, value in enumerate(values)}, test_to_train=7.0)
    reference = stats.ttest_1samp(values, 0)
    assert found.p == pytest.approx(reference.pvalue)
    assert (found.low, found.high) == pytest.approx(tuple(reference.confidence_interval()))


def test_several_splits_average_their_seeds_and_use_the_corrected_variance():
    values = np.random.default_rng(1).normal(0.5, 1, (5, 3))
    found = estimate(dict(np.ndenumerate(values)), test_to_train=0.4)
    units = values.mean(1)
    error = math.sqrt((1 / 5 + 0.4) * units.var(ddof=1))
    assert found.p == pytest.approx(2 * stats.t.sf(abs(units.mean()) / error, 4))
    assert (found.low, found.high) == pytest.approx(stats.t.interval(0.95, 4, units.mean(), error))


def test_a_split_with_more_seeds_weighs_no_more():
    assert estimate({(0, 0): 1.0, (0, 1): 1.0, (0, 2): 1.0, (1, 0): 0.0}, 0.3).mean == 0.5


def test_one_run_has_no_interval():
    found = estimate({(0, 0): 0.8}, 0.3)
    assert found.mean == 0.8 and np.isnan([found.low, found.high, found.p]).all()


@pytest.mark.parametrize("count", [2, 5, 10])
def test_equal_differences_get_the_sign_test(count):
    one_node = {(split, 0): (30 + split) / 37 - (29 + split) / 37 for split in range(count)}
    assert estimate(one_node, 0.4).p == pytest.approx(stats.binomtest(count, count).pvalue)
    assert estimate(dict.fromkeys(one_node, 0.0), 0.4).p == 1


def test_holm_on_a_worked_example():
    adjusted = holm([0.01, 0.04, math.nan, 0.03, 0.005])
    assert adjusted == pytest.approx([0.03, 0.06, math.nan, 0.06, 0.02], nan_ok=True)


@given(st.lists(st.floats(0, 1), max_size=12), st.floats(0.001, 0.5))
def test_holm_rejects_what_the_step_down_procedure_does(p_values, alpha):
    rejected = set()
    for rank, place in enumerate(np.argsort(p_values)):
        if p_values[place] * (len(p_values) - rank) >= alpha:
            break
        rejected.add(place)
    assert {place for place, p in enumerate(holm(p_values)) if p < alpha} == rejected


@pytest.mark.parametrize(
    ("published", "half_width", "verdict"),
    [
        (0.779, 0.01, "differs"),
        (0.78, 0.01, "reproduced"),
        (0.82, 0.01, "reproduced"),
        (0.821, 0.01, "differs"),
        (0.815, 0.001, "differs"),
        (0.82, 0.2, "reproduced"),
        (0.821, 0.2, "inconclusive"),
        (0.63, 0.2, "inconclusive"),
    ],
)
def test_agreement_needs_a_near_mean_and_disagreement_a_far_interval(
    published, half_width, verdict
):
    assert three_way(published, Estimate(0.8, 0.8 - half_width, 0.8 + half_width, 0.0)) == verdict


LAMBDAS = [round(0.1 * step, 1) for step in range(1, 11)]
LOSSES = [BASELINE, *(measure_loss(n, lam) for n in ("modularity", "rescaled") for lam in LAMBDAS)]


def simulated_tables(tables, datasets, splits, seeds, persistent, gain=0.0):
    """Verdicts of whole tables on graphs of WebKB's size: 183 nodes, split 48/32/20%.

    Every loss has the same accuracy in expectation, plus `gain` for the measure. Nodes differ in
    difficulty. On a share `persistent` of them a loss is right or wrong in all its runs, so splits,
    which draw on the same nodes, are not independent, and one split's validation nodes are
    another's test nodes.
    """
    generator = np.random.default_rng(0)
    pairs = [(split, seed) for split in range(splits) for seed in range(seeds)]
    templates = cells_in(make_record(make_spec(loss), 0) for loss in LOSSES)
    shift = np.array([gain * (cell.loss == "modularity") for cell in templates])[:, None, None]
    fields = vars(templates[0].runs[0, 0]) | {"facts": {"num_train": 87, "num_test": 37}}
    record = type(templates[0].runs[0, 0])
    for _ in range(tables):
        contrasts = []
        for _ in range(datasets):
            draws = generator.random((len(templates), len(pairs), 183))
            draws = np.where(generator.random(183) < persistent, draws[:, :1], draws)
            correct = draws < generator.beta(2, 1, 183) + shift
            order = np.repeat([generator.permutation(183) for _ in range(splits)], seeds, axis=0)
            correct = np.take_along_axis(correct, order[None], axis=2)
            scores = np.stack([correct[..., :59].mean(2), correct[..., 59:96].mean(2)], 2).tolist()
            cells = [
                replace(
                    template,
                    runs={
                        pair: record(**fields | {"scores": {"val/accuracy": v, "test/accuracy": t}})
                        for pair, (v, t) in zip(pairs, rows, strict=True)
                    },
                )
                for template, rows in zip(templates, scores, strict=True)
            ]
            contrasts += Pairing(cells).contrasts()
        assert len(contrasts) == datasets
        yield [verdict.effect for verdict in judge(contrasts, "accuracy")]


@pytest.mark.parametrize(
    ("datasets", "splits", "seeds", "persistent"),
    [(1, 5, 1, 0.0), (1, 5, 1, 0.5), (3, 5, 1, 0.5), (1, 1, 10, 0.0), (1, 1, 2, 0.0)],
)
def test_with_no_true_effect_about_5_percent_of_tables_or_fewer_show_one(
    datasets, splits, seeds, persistent
):
    tables = 1200 // datasets // 2
    effects = list(simulated_tables(tables, datasets, splits, seeds, persistent))
    false = sum(set(table) != {NONE_DETECTED} for table in effects)
    assert stats.binomtest(false, tables, 0.05, alternative="greater").pvalue > 0.01


def test_a_large_true_effect_is_found():
    effects = [table[0] for table in simulated_tables(50, 1, 10, 3, 0.0, gain=0.2)]
    assert effects.count(GAIN) >= 45
