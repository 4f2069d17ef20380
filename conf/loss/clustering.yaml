# (1 - lam) L - lam c_M (Eq. 3.9).
name: clustering
measures: [clustering]
