"""Reading the records of earlier formats. The files themselves are never rewritten."""

import os
from math import isclose
from typing import Any

from gnnsna.experiment.spec import PATH_KEYS, settings_key, spec_keys
from gnnsna.scores.scale import Scale
from gnnsna.settings import loss_name

# What `gnnsna tune` searched by default when it did not yet record that.
SEARCHED_IN_FORMAT_1 = (
    "train.lr", "train.weight_decay", "train.output_weight_decay", "train.selection_lr",
    "train.selection_weight_decay", "model.dropout", "model.hops", "model.node_dropout",
    "loss.lam", "loss.threshold", "loss.consistency", "loss.temperature",
)  # fmt: skip
PAPERS_DATASETS = (
    "actor", "airports_usa", "chameleon", "citeseer", "cora", "cornell", "cornell_2021", "pubmed",
    "texas", "twitch_pt", "wisconsin",
)  # fmt: skip
TITLES = {"weighted_f1": "weighted F1", "auc": "AUC", "average_precision": "average precision"}

# The settings that format 2 added, with the values under which format 1 ran.
ADDED_SETTINGS: dict[str, dict[str, Any]] = {
    "train": {
        "score": "auto",
        "optimizer": "adam",
        "schedule": None,
        "patience_on": "selected",
        "fanout": None,
        "batch_nodes": None,
        "batch_graphs": None,
    },
    "measures": {"every": 1},
}
TASKS: dict[str, dict[str, Any]] = {
    "node": {"_target_": "gnnsna.tasks.node.NodeClassification", "class_weights": None},
    "link": {"_target_": "gnnsna.tasks.link.LinkPrediction"},
}
# The same for the arguments of a dataset or a model, by its `_target_`.
ADDED_ARGUMENTS: dict[str, dict[str, Any]] = {
    "gnnsna.datasets.own.files.from_files": {
        "feature_file": None,
        "feature_rows": None,
        "graph_column": None,
        "bipartite": None,
        "repeats": "mean",
        "unknown_nodes": "refuse",
    }
}


def from_format_1(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of a format 1 run.json, with all that format 2 adds."""
    settings = _settings(fields["settings"])
    names = dict.fromkeys(name.partition("/")[2] for name in fields["scores"])
    return fields | {
        "settings": settings,
        "key": settings_key(settings),
        "facts": fields["facts"] | {"constant_prediction": float(_is_constant(fields["scores"]))},
        "score": "auc" if settings["task"]["name"] == "link" else "accuracy",
        "scales": {name: vars(Scale(TITLES.get(name, name))) for name in names},
    }


def _is_constant(scores: dict[str, float]) -> bool:
    """One class for all nodes gives a macro recall of 1 / C, and a precision of accuracy / C."""
    accuracy, precision, recall = (
        scores.get(f"val/{name}", 0) for name in ("accuracy", "precision", "recall")
    )
    if not 0 < recall < 1:
        return False
    return isclose(1 / recall, round(1 / recall)) and isclose(precision, accuracy * recall)


def _settings(old: dict[str, Any]) -> dict[str, Any]:
    new = old | {group: old[group] | added for group, added in ADDED_SETTINGS.items()}
    for group in ("dataset", "model"):
        new[group] = ADDED_ARGUMENTS.get(old[group].get("_target_"), {}) | old[group]
    new["dataset"] = _dataset(new["dataset"])
    new["loss"] = old["loss"] | {"name": loss_name(old["loss"]["name"], old["loss"]["terms"])}
    new["task"] = {"name": old["task"], **TASKS[old["task"]]}
    new["score"] = {}
    new["tuned"] = spec_keys(SEARCHED_IN_FORMAT_1) if old["recipe"] == "tuned" else []
    return new


def _dataset(old: dict[str, Any]) -> dict[str, Any]:
    module = old.get("_target_", "").rpartition(".")[0]
    built_in = module in ("gnnsna.datasets.published", "gnnsna.datasets.builtin")
    paths = {key: os.path.normpath(old[key]) for key in PATH_KEYS if isinstance(old.get(key), str)}
    return {
        **old,
        **paths,
        "paper": built_in and old["name"] in PAPERS_DATASETS,
        # `auto` adds nothing to a built-in graph, and might to a user's.
        "structure": "auto" if built_in else False,
    }
