"""The table printed after training: mean and spread for each group of alike runs."""

import statistics
from collections.abc import Iterable

from gnnsna.experiment.results_csv import parameters_of
from gnnsna.experiment.store import RunRecord

ALWAYS_SHOWN = ("dataset", "model", "loss", "lam")
NEVER_SHOWN = ("split", "seed", "loss.weights")
SCORES = ("val/accuracy", "test/accuracy", "test/weighted_f1")
LINK_SCORES = ("val/auc", "test/auc", "test/average_precision")
Group = tuple[tuple[str, str], ...]


def _spread(values: list[float]) -> str:
    if not values:
        return ""
    deviation = f" +- {100 * statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return f"{100 * statistics.fmean(values):.1f}{deviation}"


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


def summary_table(records: Iterable[RunRecord]) -> str:
    scores: dict[Group, list[dict[str, float]]] = {}
    for record in records:
        settings = parameters_of(record) | {"split": None, "seed": None, "lam": f"{record.lam:g}"}
        alike = tuple((key, str(value)) for key, value in settings.items())
        scores.setdefault(alike, []).append(record.scores)
    groups = [dict(group) for group in scores]
    shown = [s for s in SCORES + LINK_SCORES if any(s in runs[0] for runs in scores.values())]
    others = _distinctions(groups)
    rows = [[*ALWAYS_SHOWN, "runs", *(f"{s} %" for s in shown), "settings" * any(others)]]
    for group, runs, other in zip(groups, scores.values(), others, strict=True):
        spreads = [_spread([run[name] for run in runs if name in run]) for name in shown]
        rows.append([*(group[key] for key in ALWAYS_SHOWN), str(len(runs)), *spreads, other])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
