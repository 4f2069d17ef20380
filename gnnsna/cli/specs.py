"""One composed config, as plain values -> its run specs."""

import math
from typing import Any

from gnnsna.errors import require, require_choice
from gnnsna.experiment.spec import RunSpec
from gnnsna.settings import (
    GRADIENT_LAM,
    TASK_WEIGHT_FLOOR,
    TASKS,
    LossSettings,
    MeasureSettings,
    TrainSettings,
)

Values = dict[str, Any]
MAX_RUNS = 1_000_000


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def dataset_of(config: Values) -> Values:
    """Without the threshold, which belongs to the loss. 0 and 0.0 are the same noise."""
    dataset = {key: value for key, value in config["dataset"].items() if key != "threshold"}
    return dataset | {key: 0.0 for key in ("add_edges", "remove_edges") if dataset[key] == 0}


def specs_of(config: Values) -> list[RunSpec]:
    dataset, model, task = dataset_of(config), dict(config["model"]), config["task"]
    if config["datasets"] is not None and dataset["name"] not in as_list(config["datasets"]):
        return []
    model["name"] = model["name"] or model["_target_"].rpartition(".")[2]
    train, measures = TrainSettings(**config["train"]), MeasureSettings(**config["measures"])
    require_choice("task", task, TASKS)
    losses = _losses(config["loss"], config["dataset"].get("threshold", "auto"))
    has_classes = task == "node" and not config["loss"]["unsupervised"]
    require(
        has_classes or train.select != "val_accuracy",
        "train.select=val_accuracy needs a supervised node task; use val_objective or val_loss.",
    )
    require(
        has_classes or not config["loss"]["consistency"],
        "loss=consistency compares predicted classes; use it with a supervised node task.",
    )
    splits, seeds, limit = _indices(config, "splits"), _indices(config, "seeds"), config["runs"]
    require(limit is None or limit >= 1, f"runs={limit}: use 1 or more.")
    check_size(len(splits) * len(seeds) * len(losses))
    pairs = [(split, seed) for split in splits for seed in seeds][:limit]
    return [
        RunSpec(dataset, model, loss, train, measures, task, config["recipe"], split, seed)
        for loss in losses
        for split, seed in pairs
    ]


def check_size(runs: int) -> None:
    require(runs <= MAX_RUNS, f"That is over {MAX_RUNS:,} runs; split the sweep into commands.")


def _indices(config: Values, key: str) -> list[int]:
    values = as_list(config[key])
    require(
        values and all(type(value) is int and value >= 0 for value in values),
        f"{key}={config[key]}: use a whole number from 0, or a list such as '{key}=[0,1,2]'.",
    )
    return list(dict.fromkeys(values))


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)


def _losses(loss: Values, dataset_threshold: Any) -> list[LossSettings]:
    terms = _terms(loss)
    view = loss["view"] if terms else None
    threshold = dataset_threshold if loss["threshold"] is None else loss["threshold"]
    require(
        threshold == "auto" or (_is_number(threshold) and 0 < threshold < 1),
        f"loss.threshold={threshold}: use a number between 0 and 1, or auto.",
    )
    gradient = loss["gradient"] and bool(loss["measures"])
    return [
        LossSettings(
            name=loss["name"],
            measures=loss["measures"],
            weights=[round(weight, 6) for weight in weights],
            learnable=loss["learnable"],
            gradient=gradient,
            warmup=loss["warmup"] if gradient or terms else 0,
            unsupervised=loss["unsupervised"],
            terms=terms,
            view=view,
            threshold=threshold if view in ("transitivity", "random") else None,
        )
        for weights in _weight_choices(loss)
    ]


def _terms(loss: Values) -> dict[str, Values]:
    home = "gnnsna.losses.terms"
    terms = {
        "trans_loss": {"_target_": f"{home}.TransLoss", "weight": loss["trans"]},
        "sim_loss": {"_target_": f"{home}.SimLoss", "weight": loss["sim"]},
        "consistency_loss": {
            "_target_": f"{home}.Consistency",
            "weight": loss["consistency"],
            "temperature": loss["temperature"],
        },
    }
    require(
        loss["view"] or not any(term["weight"] for term in terms.values()),
        "loss.trans, loss.sim and loss.consistency need a second graph; add "
        "loss.view=transitivity, or use loss=transgnn.",
    )
    require(isinstance(loss["terms"], dict | None), "loss.terms maps a name to {_target_, weight}.")
    terms |= loss["terms"] or {}
    for name, term in terms.items():
        require(
            isinstance(term, dict) and "_target_" in term and _is_number(term.get("weight")),
            f"The loss term {name} needs a _target_ and a finite weight.",
        )
    return {name: term for name, term in terms.items() if term["weight"]}


def _weight_choices(loss: Values) -> list[list[float]]:
    """The weights of Eq. 3.5 for each lam."""
    count, weights = len(loss["measures"]), loss["weights"]
    if weights is not None:
        require(loss["lam"] is None, "Set loss.lam or loss.weights, not both.")
        require(
            len(weights) == count + 1,
            f"loss.weights needs {count + 1} values: {', '.join(['the task', *loss['measures']])}.",
        )
        require(
            all(0 <= weight <= 1 for weight in weights) and abs(sum(weights) - 1) < 1e-5,
            f"loss.weights={weights} sum to {sum(weights):g}; use values in [0, 1] that sum to 1.",
        )
        choices = [weights]
    else:
        equal = count / (count + 1) if count else 0.5
        default = GRADIENT_LAM if loss["gradient"] else equal
        lams = as_list(default if loss["lam"] is None else loss["lam"])
        require(
            lams and all(_is_number(lam) and 0 <= lam <= 1 for lam in lams),
            f"loss.lam={loss['lam']} is outside [0, 1]; give a number in it, or a list of them.",
        )
        if not count and not loss["rescale"]:  # so that a sweep over lam can include its baseline
            return [[1.0]]
        choices = [[1.0 - lam, *(lam / count for _ in range(count))] for lam in lams]
    require(
        not loss["learnable"] or all(TASK_WEIGHT_FLOOR - 1e-9 <= each[0] < 1 for each in choices),
        f"Learned weights start with lam above 0 and at most {1 - TASK_WEIGHT_FLOOR}; change it.",
    )
    return choices
