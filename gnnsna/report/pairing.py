"""Finding each method's baseline and control among any cells.

A baseline or a control is the method's own settings with one thing taken away. A cell fills that
role if it is on the same data and computes the same, but for what a search chose for both.
"""

from collections.abc import Container, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import combinations

from gnnsna.experiment.store import flatten
from gnnsna.report.cells import BOOKKEEPING, STRUCTURE, Cell
from gnnsna.report.grouping import Settings, fingerprint, grouped, under, without
from gnnsna.report.verdicts import Contrast, best_on_validation
from gnnsna.settings import PAPER_TERMS, LossSettings, lam_of, loss_name

CONTROL_VIEWS = ("empty", "random", "graph")
PLAIN_LOSS = without(flatten({"loss": vars(LossSettings())}), ["loss.unsupervised"])
NO_MEASURES = {"loss.measures": [], "loss.learnable": False, "loss.gradient": False}
# These change what is recorded of a run, and not what it learns.
ONLY_LOGGED = ("loss.name", "train.test", "measures.scopes", "measures.extra", "measures.every")


def terms_of(settings: Settings) -> list[str]:
    """The names of the terms in a loss."""
    return list(dict.fromkeys(key.split(".")[2] for key in under(settings, "loss.terms.")))


def own_terms(cell: Cell) -> list[str]:
    """The names of the terms that the user added to a cell's loss."""
    return [name for name in terms_of(cell.settings) if name not in PAPER_TERMS]


def is_baseline(cell: Cell) -> bool:
    """Whether the cell's loss is the task's alone."""
    return cell.lam == 0 and not terms_of(cell.settings)


def computed(settings: Settings) -> Settings:
    """Only the settings that bear on what a run learns, spelt in one way."""
    found = without(settings, (*BOOKKEEPING, *ONLY_LOGGED))
    # A key of its own, since it tells a baseline from `rescaled` even where a search chose λ.
    found["weighted"] = lam_of(found["loss.weights"]) > 0
    if not found["weighted"]:
        found |= NO_MEASURES | {"loss.weights": [1.0]}
    if not found["loss.measures"] and set(terms_of(found)) <= set(PAPER_TERMS):
        found = without(found, under(found, "measures."))
    if not terms_of(found):
        found["loss.view"] = None
        found["loss.warmup"] = found["loss.warmup"] if found["loss.gradient"] else 0
    if found["loss.view"] not in ("transitivity", "random"):
        found["loss.threshold"] = None
    return found


def _settings_of(cell: Cell) -> Settings:
    return cell.settings | {STRUCTURE: cell.structure}


def baseline_settings(contrast: Contrast) -> list[Settings]:
    """The settings that can serve as a contrast's baseline, the usual ones first."""
    settings, own = contrast.method.settings, own_terms(contrast.method)
    if contrast.of_structure:
        return [settings | {STRUCTURE: False}]
    if not own:
        return [without(settings, under(settings, "loss.terms.")) | PLAIN_LOSS]
    # All of the user's terms are taken away, or any one of them.
    removals = dict.fromkeys([tuple(own), *combinations(own, 1)])
    return [_without_terms(settings, names) for names in removals]


def _without_terms(settings: Settings, names: Sequence[str]) -> Settings:
    left = without(settings, under(settings, *(f"loss.terms.{name}." for name in names)))
    base = [part for part in settings["loss.name"].split("+") if part not in terms_of(settings)]
    left["loss.name"] = loss_name("+".join(base) or "baseline", terms_of(left))
    spelt = computed(left)
    return left | {key: spelt[key] for key in ("loss.view", "loss.threshold", "loss.warmup")}


def control_settings(contrast: Contrast) -> list[Settings]:
    """The settings that can serve as a contrast's control, the usual ones first; maybe none."""
    method, settings = contrast.method, contrast.method.settings
    if contrast.of_structure:
        return [settings | {STRUCTURE: "shuffled"}]
    found = []
    own, terms = own_terms(method), terms_of(settings)
    # Beside a paper's term, the second graph is the baseline's too, and is not what is tested.
    if settings["loss.view"] == "transitivity" and own in ([], terms):
        # Agreeing with an empty graph is no fair rival to agreeing with G'.
        usual = ["graph"] if "consistency_loss" in terms else []
        for view in dict.fromkeys([*usual, *CONTROL_VIEWS]):
            threshold = settings["loss.threshold"] if view == "random" else None
            found.append(settings | {"loss.view": view, "loss.threshold": threshold})
    if settings["loss.measures"] and method.lam and not own:
        rescaled = {"loss.name": "rescaled", "loss.weights": settings["loss.weights"][:1]}
        warmup = settings["loss.warmup"] if terms else 0
        found.append(settings | NO_MEASURES | rescaled | {"loss.warmup": warmup})
    return found


class Pairing:
    """The methods among `cells`, and what each is compared with."""

    def __init__(self, cells: Sequence[Cell]) -> None:
        self.cells = cells
        self._by_tuned = grouped(cells, lambda cell: cell.tuned)
        self._indexes: dict[tuple[frozenset[str], frozenset[str]], dict[str, list[Cell]]] = {}

    def contrast(self, method: Cell, of_structure: bool = False) -> Contrast:
        """`method` with its baseline and control: of several, the strongest on validation."""
        alone = Contrast(method, None, None, of_structure)
        return replace(
            alone,
            baseline=self._strongest(method, baseline_settings(alone)),
            control=self._strongest(method, control_settings(alone)),
        )

    def contrasts(self, shown: Container[Cell] | None = None) -> list[Contrast]:
        """Each method among the cells `shown` (all, by default), at its best λ on validation.

        A control has no row while it serves a method. Baselines and controls need not be shown.
        """
        losses, structures = [], []
        for variants in self.variants:
            variants = [cell for cell in variants if shown is None or cell in shown]
            if not variants:
                continue
            chosen = best_on_validation(variants)
            if not is_baseline(chosen):
                losses.append(self.contrast(chosen))
            if chosen.structure is True:
                found = self.contrast(chosen, of_structure=True)
                # Features that `auto` added are no experiment until one of their rivals is run.
                if chosen.settings[STRUCTURE] is True or found.baseline or found.control:
                    structures.append(found)
        serving = {_method(contrast.control) for contrast in losses if contrast.control}
        return [found for found in losses + structures if _method(found.method) not in serving]

    @cached_property
    def variants(self) -> list[list[Cell]]:
        """The cells in groups that differ only in λ or in what a search chose, in order of λ."""
        groups = grouped(self.cells, _method).values()
        return [sorted(group, key=lambda cell: cell.lam) for group in groups]

    def _strongest(self, method: Cell, wanted: Iterable[Settings]) -> Cell | None:
        candidates = []
        for settings in wanted:
            if settings.get(STRUCTURE, "auto") == "auto":
                settings = settings | {STRUCTURE: method.structure}
            for tuned in self._by_tuned:
                free = tuned & method.tuned
                candidates += self._index(tuned, free).get(_key(method, settings, free), [])
        return best_on_validation(candidates, method.pairs) if candidates else None

    def _index(self, tuned: frozenset[str], free: frozenset[str]) -> dict[str, list[Cell]]:
        """The cells with these `tuned` keys, by their settings other than the `free` ones."""
        if (tuned, free) not in self._indexes:
            self._indexes[tuned, free] = grouped(
                self._by_tuned[tuned], lambda cell: _key(cell, _settings_of(cell), free)
            )
        return self._indexes[tuned, free]


def _key(cell: Cell, settings: Settings, free: Container[str]) -> str:
    return fingerprint(cell.data, cell.score, without(computed(settings), free))


def _method(cell: Cell) -> str:
    """Equal for the cells that validation chooses among."""
    return _key(cell, _settings_of(cell), cell.tuned | {"loss.weights"})
