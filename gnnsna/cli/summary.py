"""What is printed after training: each group of alike runs' score, and what to beware of."""

import statistics
from collections.abc import Iterable, Iterator, Sequence
from math import isfinite

from gnnsna.experiment.results_csv import parameters_of
from gnnsna.experiment.store import RunRecord
from gnnsna.scores.scale import Scale

ALWAYS_SHOWN = ("dataset", "model", "loss", "lam")
NEVER_SHOWN = ("split", "seed", "loss.weights", "tuned")
MOST_WARNINGS = 6


def summary_table(records: Iterable[RunRecord]) -> str:
    """A row for the runs that differ only in split and seed: the chosen score's mean and spread.

    Beside it stands what a constant prediction gets on the last of the two parts.
    """
    groups: dict[tuple[tuple[str, str], ...], list[RunRecord]] = {}
    for record in records:
        settings = parameters_of(record) | {"split": None, "seed": None, "lam": f"{record.lam:g}"}
        alike = tuple((key, str(value)) for key, value in settings.items())
        groups.setdefault(alike, []).append(record)
    labels = [dict(alike) for alike in groups]
    distinctions = _distinctions(labels)

    rows = [[*ALWAYS_SHOWN, "runs", "score", "val", "test", "constant"]]
    if any(distinctions):
        rows[0].append("settings")
    warnings = []
    for label, runs, distinction in zip(labels, groups.values(), distinctions, strict=True):
        names = [label[key] for key in ALWAYS_SHOWN]
        rows.append([*names, str(len(runs)), *_scores(runs), distinction][: len(rows[0])])
        lam = f"lam={label['lam']}" if runs[0].lam else ""
        name = " ".join(filter(None, [*names[:3], lam, distinction]))
        warnings += [f"{name}: {warning}" for warning in _warnings(runs)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if len(warnings) > MOST_WARNINGS:
        warnings[MOST_WARNINGS:] = [f"... and {len(warnings) - MOST_WARNINGS} more such notes."]
    return "\n".join([*lines, "", *warnings] if warnings else lines)


def _scores(runs: Sequence[RunRecord]) -> list[str]:
    name = runs[0].score
    scale, last = runs[0].scales[name], "test" if f"test/{name}" in runs[0].scores else "val"
    val, test = ([run.scores.get(f"{part}/{name}") for run in runs] for part in ("val", "test"))
    constant = [run.constant_scores.get(f"{last}/{name}") for run in runs]
    title = f"{name} %" if scale.percent else name
    return [title, _mean(val, scale), _mean(test, scale), _mean(constant, scale, spread=False)]


def _mean(values: Sequence[float | None], scale: Scale, spread: bool = True) -> str:
    known = [value for value in values if value is not None]
    if not known:
        return ""
    if not all(map(isfinite, known)):
        return "undefined"
    mean = scale.show(statistics.fmean(known))
    return f"{mean} +- {scale.show(statistics.stdev(known))}" if spread and known[1:] else mean


def _warnings(runs: Sequence[RunRecord]) -> Iterator[str]:
    def subject(count: int) -> str:
        return "" if len(runs) == 1 else f"in {count} of {len(runs)} runs "

    if constant := sum(bool(run.facts.get("constant_prediction")) for run in runs):
        yield (
            f"{subject(constant)}the model predicts one class or value for every validation "
            "target, as a constant would."
        )
    train = runs[0].settings["train"]
    if train["select"] != "last" and (
        unfinished := sum(run.best_epoch == train["epochs"] for run in runs)
    ):
        yield f"{subject(unfinished)}the best epoch is the last, so more train.epochs may help."


def _distinctions(groups: list[dict[str, str]]) -> list[str]:
    """For each group, the settings that set it apart from others with the same names."""
    seen: dict[tuple[str, ...], dict[str, set[str | None]]] = {}
    names = [tuple(group[key] for key in ALWAYS_SHOWN) for group in groups]
    keys = list(dict.fromkeys(key for group in groups for key in group))
    for name, group in zip(names, groups, strict=True):
        for key in keys:
            seen.setdefault(name, {}).setdefault(key, set()).add(group.get(key))
    texts = []
    for name, group in zip(names, groups, strict=True):
        varying = [key for key in group if len(seen[name][key]) > 1 and "_target_" not in key]
        varying = [key for key in varying if key not in NEVER_SHOWN] or varying
        texts.append(" ".join(f"{key}={group[key]}" for key in varying))
    return texts
