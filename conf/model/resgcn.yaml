# Each layer: a GCN convolution plus a linear skip, a norm, ReLU and dropout (docs/models.md).
name: resgcn
_target_: gnnsna.models.residual.ResidualGNN
conv: gcn
layers: 3
hidden: 64
dropout: 0.5
norm: batch  # or layer, or none
skip: true
