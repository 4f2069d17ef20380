# Each layer: a GAT convolution plus a linear skip, a norm, ReLU and dropout (docs/models.md).
name: resgat
_target_: gnnsna.models.residual.ResidualGNN
conv: gat
layers: 3
hidden: 64
dropout: 0.5
norm: batch  # or layer, or none
skip: true
