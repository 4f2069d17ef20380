"""Finding each method's baseline and control among any cells."""

from collections.abc import Sequence
from typing import Any

from gnnsna.report.cells import Cell, fingerprint, grouped
from gnnsna.report.verdicts import Contrast, best_on_validation

CONTROL_VIEWS = ("empty", "random", "graph")


def is_tuned(cell: Cell) -> bool:
    """Under this recipe a method, its baseline and its control have their own hyperparameters."""
    return cell.settings["recipe"] == "tuned"


def context(cell: Cell) -> dict[str, Any]:
    """The settings that cells must share to be compared."""
    if is_tuned(cell):
        shared = ("dataset.", "model.name", "task", "recipe")
        settings = {k: v for k, v in cell.settings.items() if k.startswith(shared)}
    else:
        settings = {
            k: v for k, v in cell.settings.items() if not k.startswith(("loss.", "measures."))
        }
    return settings | {"loss.unsupervised": cell.settings["loss.unsupervised"]}


def method_settings(cell: Cell) -> dict[str, Any]:
    """What makes a method distinct in its context. Validation chooses among the rest."""
    if is_tuned(cell):
        keys = ("loss.name", "loss.measures", "loss.gradient", "loss.view")
        return {key: cell.settings[key] for key in keys}
    settings = cell.under("loss.")
    del settings["loss.weights"]
    if settings["loss.measures"]:
        settings |= cell.under("measures.")
        del settings["measures.scopes"], settings["measures.extra"]  # these only add to the log
    return settings


def is_baseline(cell: Cell) -> bool:
    return cell.lam == 0 and not cell.under("loss.terms.")


def is_control(other: Cell, method: Cell) -> bool:
    """Whether `other` is the method without its measures, or without its transitivity graph."""
    ours, theirs = method.settings, other.settings
    terms, other_terms = method.under("loss.terms."), other.under("loss.terms.")
    if is_tuned(method):
        alike = other.loss == (method.loss if terms else "rescaled")
    else:
        alike = other.lam == method.lam and other_terms == terms
    same_view = ours["loss.view"] == theirs["loss.view"]
    same_measures = ours["loss.measures"] == theirs["loss.measures"]
    without_measures = same_view and not same_measures and not theirs["loss.measures"]
    without_view = (
        same_measures
        and ours["loss.view"] == "transitivity"
        and theirs["loss.view"] in CONTROL_VIEWS
    )
    return alike and (without_measures or without_view)


def contrast(method: Cell, peers: Sequence[Cell]) -> Contrast:
    """`peers` are the cells of the method's context."""
    baselines = [cell for cell in peers if is_baseline(cell)]
    controls = [cell for cell in peers if is_control(cell, method)]
    return Contrast(method, _reference(baselines, method), _reference(controls, method))


def _reference(candidates: Sequence[Cell], method: Cell) -> Cell | None:
    """Of those that pair with most of the method's runs, the strongest on validation."""
    by_overlap = grouped(candidates, lambda cell: len(cell.runs.keys() & method.runs.keys()))
    return best_on_validation(by_overlap[max(by_overlap)]) if candidates else None


def by_context(cells: Sequence[Cell]) -> list[list[Cell]]:
    return list(grouped(cells, lambda cell: fingerprint(context(cell))).values())


def methods_of(peers: Sequence[Cell]) -> list[list[Cell]]:
    """Each method's variants, in order of λ."""
    cells = sorted((cell for cell in peers if not is_baseline(cell)), key=lambda cell: cell.lam)
    return list(grouped(cells, lambda cell: fingerprint(method_settings(cell))).values())


def contrasts_of(peers: Sequence[Cell]) -> list[Contrast]:
    """Each method at its best on validation. A control that serves none stands as a method."""
    chosen = [best_on_validation(variants) for variants in methods_of(peers)]
    found = [contrast(method, peers) for method in chosen]
    serving = {fingerprint(method_settings(c.control)) for c in found if c.control}
    return [c for c in found if fingerprint(method_settings(c.method)) not in serving]
