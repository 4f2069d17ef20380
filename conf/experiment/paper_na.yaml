description: >-
  Every table and figure of the network-analysis paper.
report: {paper: network-analysis, title: Summary, kind: summary}
include:
  - na_table1
  - na_table2
  - na_table3
  - na_table4
  - na_table5
  - na_table6
  - na_table7
  - na_table8
  - na_table9
  - na_table10
  - na_table11
  - na_table12
  - na_figure1
  - na_figure2
  - na_figure3
  - na_figure4
sweeps: []
