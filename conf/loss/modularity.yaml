# (1 - lam) L - lam Q (Eq. 3.7).
name: modularity
measures: [modularity]
