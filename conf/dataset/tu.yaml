# Many graphs in the text format of TUDataset, for task=graph: see docs/batches.md.
name: tu
_target_: gnnsna.datasets.tu.from_tu_folder
folder: null  # holds NAME_A.txt, NAME_graph_indicator.txt and so on
folds: null  # optional: a JSON file, as in gnn-comparison's data_splits
directed: false
split: auto  # the file's folds, else ten stratified `folds`; or random
threshold: auto
