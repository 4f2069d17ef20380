# (1 - lam) L - lam J_M (Eq. 3.8).
name: jaccard
measures: [jaccard]
