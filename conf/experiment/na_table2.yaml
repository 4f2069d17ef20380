description: >-
  Hyperparameters of FSGNN.
report: {paper: network-analysis, title: Table 2, kind: hyperparameters}
describes: na_figure3  # nothing to train: it lists what those runs use
sweeps: []
