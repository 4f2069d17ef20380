# (1 - lam) L - lam tau (Eq. 3.10).
name: centrality
measures: [centrality]
