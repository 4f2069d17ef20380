description: >-
  Every table and figure of the TransGNN paper.
report: {paper: transgnn, title: Summary, kind: summary}
include:
  - transgnn_table1
  - transgnn_table2
  - transgnn_table3
  - transgnn_table4
  - transgnn_figure2
  - transgnn_figure1
sweeps: []
