"""All of a run's findings: its faults, then where it errs, then what limits the evidence."""

from dataclasses import replace

import numpy as np
from scipy.stats import hypergeom, mannwhitneyu

from gnnsna.diagnosis import faults
from gnnsna.diagnosis.breakdowns import Breakdown
from gnnsna.diagnosis.examination import Examination
from gnnsna.diagnosis.finding import Finding
from gnnsna.diagnosis.neighbours import known_labels
from gnnsna.diagnosis.targets import JudgedTargets
from gnnsna.report.words import counted
from gnnsna.scores.base import Predicts
from gnnsna.tasks.node import NodeClassification
from gnnsna.tasks.node_level import NodeLevelTask
from gnnsna.tasks.regression import NodeRegression

FALSE_ALARMS = 0.05  # the chance that any group of a page is called weak by luck
WORSE = 1.5  # a weak group's error over the others'
UNEVEN = 2  # the largest training class over the smallest
FEWEST_EDGES = 30
LITTLE_HOMOPHILY = 0.1
FEW_TARGETS = 100
# For each breakdown: how a finding names one of its groups, and what may be behind it.
WEAK_GROUPS = {
    "class": ("in the class “{}”", "It may need more training labels."),
    "value": ("among true values of {}", ""),
    "degree": ("at degree {}", ""),
    "size": ("in graphs of {} nodes", ""),
    "agreement": ("at nodes whose labelled neighbours {}", ""),
    "overlap": ("in pairs with {} shared neighbours", ""),
    "community": ("in community {}", "Check its data, and whether training has enough of it."),
}


def findings_of(run: Examination) -> list[Finding]:
    """What is worth saying about `run`, the gravest first. No test label enters it."""
    rules = (
        faults.collapse,
        faults.constant_prediction,
        faults.under_trained,
        faults.over_fitting,
        faults.no_gain,
    )
    found = [rule(run) for rule in rules]
    # The errors of a model that tells no nodes apart only repeat where its one class is.
    if run.targets and not (faults.collapse(run) or faults.constant_prediction(run)):
        tests = sum(len(breakdown.groups) for breakdown in run.breakdowns)
        for breakdown in run.breakdowns:
            if weak := weak_group(breakdown, run.targets, FALSE_ALARMS / tests):
                found.append(replace(weak, settings=_for_weak_group(breakdown.key, run)))
    found += [heterophily(run), small_validation(run)]
    return [finding for finding in found if finding]


def opening_of(run: Examination, findings: list[Finding]) -> str:
    """The run's score on validation, and whether anything went wrong, in two sentences."""
    record, key = run.record, f"val/{run.record.score}"
    scale = record.scales[record.score]
    unit = "%" if scale.percent else ""
    text = f"Validation {scale.title} is {scale.show(record.scores[key])}{unit}"
    if key in record.constant_scores:
        text += f", against {scale.show(record.constant_scores[key])}{unit} for a constant answer"
    if count := sum(finding.is_fault for finding in findings):
        return f"{text}. Training shows {counted(count, 'fault')}."
    return f"{text}. None of the faults that gnnsna looks for was found."


def weak_group(breakdown: Breakdown, targets: JudgedTargets, level: float) -> Finding | None:
    """The group whose errors most clearly exceed the others', if its p-value is below `level`."""
    if breakdown.key not in WEAK_GROUPS:
        return None
    errors, candidates = breakdown.errors, []
    for group in breakdown.groups:
        inside, outside = errors[group.members], np.delete(errors, group.members)
        if not group.is_rest and len(outside) and inside.mean() > WORSE * outside.mean():
            candidates.append((_p_value(inside, outside, targets), group, inside, outside))
    if not candidates:
        return None
    p_value, group, inside, outside = min(candidates, key=lambda candidate: candidate[0])
    if not p_value < level:
        return None
    place, advice = WEAK_GROUPS[breakdown.key]
    about = f" ({group.about})" if group.about else ""
    detail = (
        f"The error is {targets.show_error(inside.mean())} on its {len(inside):,} validation "
        f"{targets.noun}s{about}, against {targets.show_error(outside.mean())} on the other "
        f"{len(outside):,}. {advice}"
    )
    evidence = {
        "group": group.name,
        "targets": len(inside),
        "error": float(inside.mean()),
        "error_elsewhere": float(outside.mean()),
        "p_value": p_value,
    }
    headline = f"Errors gather {place.format(group.name)}."
    return Finding(f"weak_{breakdown.key}", headline, detail.strip(), evidence)


def _for_weak_group(key: str, run: Examination) -> list[str]:
    """The settings that may help with a weak group of that breakdown, where the run has any."""
    settings, task = run.record.settings, run.task
    if key == "class" and isinstance(task, NodeClassification) and faults.can_balance(settings):
        is_uneven = task.class_sizes.max() > UNEVEN * task.class_sizes.min()
        return ["task.class_weights=balanced"] if is_uneven else []
    if key == "value" and isinstance(task, NodeRegression) and task.offset is None:
        return ["task.transform=log"] if known_labels(task)[1].min() > 0 else []
    if key == "size":
        return ["task.readout=sum,mean"]
    if key in ("degree", "overlap") and not run.record.facts.get("structure"):
        return ["dataset.structure=true"]
    return ["model=mlp,ressage,fsgnn"] if key == "agreement" else []


def _p_value(inside: np.ndarray, outside: np.ndarray, targets: JudgedTargets) -> float:
    """One-sided: Fisher's exact test for right and wrong, and Mann and Whitney's for amounts."""
    if not targets.are_classes:
        return float(mannwhitneyu(inside, outside, alternative="greater").pvalue)
    total, wrong = len(inside) + len(outside), inside.sum() + outside.sum()
    return float(hypergeom.sf(inside.sum() - 1, total, wrong, len(inside)))


def heterophily(run: Examination) -> Finding | None:
    """Linked nodes share a class hardly more often than chance would have it."""
    task = run.task
    if not isinstance(task, NodeLevelTask) or task.predicts is not Predicts.CLASSES:
        return None
    nodes, labels = known_labels(task)
    ends = labels[run.scope.structure.graph.induced(nodes).arcs]
    if ends.shape[1] < FEWEST_EDGES:
        return None
    same = float((ends[0] == ends[1]).mean())
    chance = float(np.square(np.bincount(ends.ravel()) / ends.size).sum())
    if same - chance >= LITTLE_HOMOPHILY * (1 - chance):
        return None
    detail = (
        f"Of the {ends.shape[1]:,} edges among training and validation nodes, {same:.0%} join one "
        f"class, and {chance:.0%} would by chance. A model that keeps a node's own features apart "
        "from its neighbours' often does better on such a graph."
    )
    evidence = {"edges": ends.shape[1], "same_class": same, "by_chance": chance}
    headline = (
        "Neighbours are no more alike than any two nodes."
        if same <= chance
        else ("Neighbours are hardly more alike than any two nodes.")
    )
    return Finding("heterophily", headline, detail, evidence, ["model=mlp,ressage,fsgnn"])


def small_validation(run: Examination) -> Finding | None:
    """Too few validation targets to tell small differences apart."""
    if not run.targets or (count := len(run.targets.ids)) >= FEW_TARGETS:
        return None
    detail = (
        f"Each of the {count} {run.targets.noun}s is {100 / count:.1f}% of it, so check a change "
        "on several splits or seeds before you trust it."
    )
    headline = "The validation set is small."
    return Finding(
        "small_validation", headline, detail, {"targets": count}, ["'seeds=[0,1,2,3,4]'"]
    )
