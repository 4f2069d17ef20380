# A seeded stochastic block model of any size. It needs no download.
name: sbm
_target_: gnnsna.datasets.builtin.sbm
nodes: 600
classes: 4
degree: 8.0  # the mean
homophily: 0.7  # the share of edges inside a class
features: 16
signal: 1.0  # a class centre's distance from the origin, in units of the features' noise
seed: 0
split: random  # or ordered
threshold: auto
