description: >-
  Statistics of the datasets.
report: {paper: transgnn, title: Table 1, kind: datasets}
describes: transgnn_table3  # nothing to train: it lists what those runs use
sweeps: []
