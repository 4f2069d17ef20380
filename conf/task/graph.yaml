# Each of many graphs has a class, or numbers: see docs/batches.md.
name: graph
_target_: gnnsna.tasks.graph.GraphPrediction
target: auto  # or classes, numbers, or several yes-or-no labels
readout: sum  # or mean, or max
width: 64  # the outputs of each node that are pooled
norm: batch  # after the readout; or layer, or none
class_weights: null  # balanced, or a weight for each class
transform: null  # log or log1p, for numbers
