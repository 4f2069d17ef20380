"""`--allow`, for the commands that read a kept run."""

import argparse


def add_allow(parser: argparse.ArgumentParser) -> None:
    """Add the option that names the user's code which a run's folder may call."""
    parser.add_argument(
        "--allow",
        action="append",
        default=[],
        metavar="module.Name",
        help="let the run call this code of yours, such as its model",
    )
