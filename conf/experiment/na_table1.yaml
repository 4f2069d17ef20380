description: >-
  Statistics of the datasets.
report: {paper: network-analysis, title: Table 1, kind: datasets}
describes: na_figure3  # nothing to train: it lists what those runs use
sweeps: []
