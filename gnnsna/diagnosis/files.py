"""The files of a run's diagnosis."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from gnnsna.diagnosis.breakdowns import Breakdown
from gnnsna.diagnosis.examination import Examination
from gnnsna.diagnosis.finding import Finding
from gnnsna.diagnosis.page import page_of
from gnnsna.diagnosis.targets import JudgedTargets
from gnnsna.library.analysis import write_table


def write_diagnosis(
    run: Examination, findings: list[Finding], page: Path, listing: Path, layers: Path, errors: Path
) -> list[Path]:
    """Write the `page`, the findings' JSON `listing` and two tables. Returns what was written."""
    page.write_text(page_of(run, findings), "utf-8")
    objects = [finding.to_dict() for finding in findings]
    listing.write_text(json.dumps(objects, indent=1, ensure_ascii=False) + "\n", "utf-8")
    columns = {name: run.layers.column(name).tolist() for name in run.layers.rows[0]}
    written = [page, listing, write_table(layers, {"layer": run.layers.numbers, **columns})]
    if run.targets:
        written.append(write_table(errors, _error_columns(run.targets, run.breakdowns)))
    return written


def _error_columns(targets: JudgedTargets, breakdowns: list[Breakdown]) -> dict[str, list[Any]]:
    """A row for each validation target, with its group in each breakdown but that by its truth."""
    columns = {
        "id": targets.ids.tolist(),
        "label": targets.in_words(targets.truth),
        "predicted": targets.in_words(targets.answers),
        "error": targets.errors.tolist(),
    }
    for breakdown in breakdowns[1:]:
        names = np.full(len(targets.ids), "", object)
        for group in breakdown.groups:
            names[group.members] = group.name
        columns[breakdown.key] = names.tolist()
    return columns
