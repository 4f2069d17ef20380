description: >-
  Edges of the transitivity graphs.
report: {paper: transgnn, title: Table 2, kind: transitivity}
describes: transgnn_table3  # nothing to train: it lists what those runs use
sweeps: []
