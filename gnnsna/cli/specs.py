"""One composed config, as plain values -> its run specs."""

from pathlib import Path
from typing import Any

from gnnsna.cli.recipes import read_named
from gnnsna.cli.schema import as_list
from gnnsna.errors import require
from gnnsna.experiment.spec import RunSpec, dataset_paths, spec_keys
from gnnsna.settings import (
    MEASURES,
    LossSettings,
    MeasureSettings,
    TrainSettings,
    is_number,
    loss_name,
    loss_weights,
)

Values = dict[str, Any]
MAX_RUNS = 1_000_000


def dataset_of(config: Values) -> Values:
    """A config's dataset, with one spelling for each noise level and each path.

    The threshold is left out, since it belongs to the loss.
    """
    dataset = {key: value for key, value in config["dataset"].items() if key != "threshold"}
    dataset |= {key: 0.0 for key in ("add_edges", "remove_edges") if dataset[key] == 0}
    here = Path.cwd()
    for key, path in dataset_paths(dataset).items():  # relative, so that a project can move
        dataset[key] = (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()
    return dataset


def specs_of(config: Values) -> list[RunSpec]:
    """A run for each of the config's λ, splits and seeds."""
    dataset, model, task = dataset_of(config), dict(config["model"]), config["task"]
    if config["datasets"] is not None and dataset["name"] not in as_list(config["datasets"]):
        return []
    model["name"] = model["name"] or model["_target_"].rpartition(".")[2]
    train, measures = TrainSettings(**config["train"]), MeasureSettings(**config["measures"])
    losses = _losses(config["loss"], config["dataset"].get("threshold", "auto"))
    splits, seeds, limit = _indices(config, "splits"), _indices(config, "seeds"), config["runs"]
    require(limit is None or limit >= 1, f"runs={limit}: use 1 or more.")
    check_size(len(splits) * len(seeds) * len(losses))
    pairs = [(split, seed) for split in splits for seed in seeds][:limit]
    recipe, score, tuned = config["recipe"], _score(config), spec_keys(config["tuned"])
    return [
        RunSpec(dataset, model, loss, train, measures, task, recipe, split, seed, score, tuned)
        for loss in losses
        for split, seed in pairs
    ]


def _score(command: Values) -> Values:
    """The config of a file in conf/score, of a user's YAML file, or of a user's class."""
    name = command["train"]["score"]
    if name == "auto":
        return {}
    if "." in name and not name.endswith((".yaml", ".yml")):
        return {"_target_": name}
    config = read_named("score", name, command["folders"])
    require("_target_" in config, f"train.score={name} needs a _target_; see docs/architecture.md.")
    return config


def check_size(runs: int) -> None:
    """Refuse a command of more than MAX_RUNS runs."""
    require(runs <= MAX_RUNS, f"That is over {MAX_RUNS:,} runs; split the sweep into commands.")


def _indices(config: Values, key: str) -> list[int]:
    values = as_list(config[key])
    require(
        values and all(type(value) is int and value >= 0 for value in values),
        f"{key}={config[key]}: use a whole number from 0, or a list such as '{key}=[0,1,2]'.",
    )
    return list(dict.fromkeys(values))


def _losses(loss: Values, dataset_threshold: Any) -> list[LossSettings]:
    terms = _terms(loss)
    view = loss["view"] if terms else None
    threshold = dataset_threshold if loss["threshold"] is None else loss["threshold"]
    require(
        threshold == "auto" or (is_number(threshold) and 0 < threshold < 1),
        f"loss.threshold={threshold}: use a number between 0 and 1, or auto.",
    )
    gradient = loss["gradient"] and bool(loss["measures"])
    return [
        LossSettings(
            name=loss_name(loss["name"], terms, loss["measures"]),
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
            name not in ("loss", "total", "objective", *MEASURES),
            f"The loss term {name} would overwrite the history's train/{name}; rename it.",
        )
        require(
            isinstance(term, dict) and "_target_" in term and is_number(term.get("weight")),
            f"The loss term {name} needs a _target_ and a finite weight.",
        )
    return {name: term for name, term in terms.items() if term["weight"]}


def _weight_choices(loss: Values) -> list[list[float]]:
    """The weights of Eq. 3.5 for each lam."""
    lams = as_list(loss["lam"])
    require(lams, "loss.lam=[] is empty; give a number in [0, 1], or a list of them.")
    options = {"gradient": loss["gradient"], "learnable": loss["learnable"], "prefix": "loss."}
    choices = [loss_weights(loss["measures"], lam, loss["weights"], **options) for lam in lams]
    # A loss with nothing to weigh ignores lam, so that a sweep over it can include its baseline.
    return choices if loss["measures"] or loss["rescale"] else [[1.0]]
