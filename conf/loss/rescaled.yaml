# The control: (1 - lam) L, with no measure.
name: rescaled
rescale: true
