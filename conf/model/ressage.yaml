# Each layer: a SAGE convolution plus a linear skip, a norm, ReLU and dropout (docs/models.md).
name: ressage
_target_: gnnsna.models.residual.ResidualGNN
conv: sage
layers: 3
hidden: 64
dropout: 0.5
norm: batch  # or layer, or none
skip: true
