"""`gnnsna predict`: apply a trained model to its own graph or to another."""

import argparse
from pathlib import Path

from gnnsna.cli.allow import add_allow
from gnnsna.errors import require

OTHER_FORMATS = (".parquet", ".xlsx", ".json", ".npy", ".npz", ".tsv", ".gz", ".bz2", ".zip")
EXAMPLES = """examples:
  gnnsna predict outputs/runs/ID --to predictions.csv
  gnnsna predict outputs dataset.edges=new_edges.csv dataset.nodes=new_nodes.csv --to new.csv
  gnnsna predict outputs --where model=resgcn --to predictions.csv
  gnnsna predict outputs/runs/ID --pairs pairs.csv --to links.csv"""


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="gnnsna predict",
        description="Write each node's prediction, its confidence and the probabilities.",
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "path",
        type=Path,
        metavar="PATH",
        help="a run's folder; or an output_dir, whose best runs on validation are averaged",
    )
    add(
        "settings",
        nargs="*",
        metavar="dataset.KEY=VALUE",
        help="the graph to predict on (default: that of training), and device=",
    )
    add("--to", type=Path, default=Path("predictions.csv"), help="(default: predictions.csv)")
    add("--pairs", type=Path, metavar="FILE", help="for task=link: the pairs of ids to score")
    add(
        "--where",
        action="append",
        default=[],
        metavar="KEY=A,B",
        help="choose only among such runs; KEY is a column of results.csv",
    )
    add_allow(parser)
    return parser


def main(argv: list[str]) -> None:
    """Write the table of predictions that the command line's arguments ask for."""
    arguments = _parser().parse_intermixed_args(argv)
    target = arguments.to.expanduser()
    for word in arguments.where:
        require("=" in word, f"--where {word} is no filter; write KEY=VALUE, such as model=gcn.")
    devices = [text for text in arguments.settings if text.startswith("device=")]
    overrides = [text for text in arguments.settings if text not in devices]
    require(not target.is_dir(), f"--to {target} is a folder; name a file, such as out.csv.")
    require(
        target.suffix.lower() not in OTHER_FORMATS,
        f"--to {target}: predictions are written as plain CSV; end the name with .csv.",
    )
    pairs = arguments.pairs
    require(pairs is None or pairs.is_file(), f"--pairs {pairs} is no file; check the path.")

    from gnnsna.support.owned import OwnedFiles

    files = OwnedFiles(target.parent, "predict", "choose another --to")
    files.check([target.name])

    from gnnsna.cli.load import load
    from gnnsna.library.trained_table import write_table

    trained = load(
        arguments.path,
        allow=arguments.allow,
        where=dict(word.split("=", 1) for word in arguments.where),
        device=devices[-1].removeprefix("device=") if devices else "auto",
        trained_on=overrides,
        say=print,
    )
    columns = trained.table(*overrides, pairs=pairs)
    with files.drafting() as draft:
        write_table(draft / target.name, columns)
    rows = len(next(iter(columns.values())))
    print(f"Wrote {rows:,} predictions to {target}")
