"""How well kept runs' `confidence` knows their errors on held-out nodes, beside the softmax.

gnnsna dataset=facebook
python scripts/check_confidence.py outputs/runs/*
"""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import gnnsna

BINS = 15


def calibration_error(chances: np.ndarray, right: np.ndarray) -> float:
    """The expected gap between `chances` [n] and the share `right` [n], in bins of equal width."""
    bins = np.minimum((chances * BINS).astype(int), BINS - 1)
    return float(np.abs(np.bincount(bins, chances - right)).sum() / len(right))


def main() -> None:
    """Print a row for each run."""
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("runs", type=Path, nargs="+", help="folders of kept runs of task=node")
    print("In percent, on the test nodes, as softmax -> confidence.")
    for folder in parser.parse_args().runs:
        trained = gnnsna.load(folder)
        dataset, settings = trained.dataset(), trained.runs[0].settings
        nodes, probabilities = dataset.split(settings["split"]).test, trained.probabilities()
        right = probabilities.argmax(1)[nodes] == dataset.labels[nodes]
        both = (probabilities.max(1)[nodes], trained.confidence()[nodes])
        errors = " -> ".join(f"{100 * calibration_error(each, right):.2f}" for each in both)
        areas = " -> ".join(f"{100 * roc_auc_score(right, each):.2f}" for each in both)
        print(
            f"{dataset.name} {settings['model']['name']} split {settings['split']} seed "
            f"{settings['seed']}: accuracy {100 * right.mean():.2f}, calibration error {errors}, "
            f"AUC for finding errors {areas}"
        )


if __name__ == "__main__":
    main()
