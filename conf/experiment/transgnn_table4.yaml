description: >-
  Weighted F1 of four models with and without the transitivity graph.
report: {paper: transgnn, title: Table 4, kind: models, score: weighted_f1}
include:
  - transgnn_table3
sweeps: []
