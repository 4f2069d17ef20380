description: >-
  Every table and figure of both papers.
include:
  - paper_na
  - paper_transgnn
sweeps: []
