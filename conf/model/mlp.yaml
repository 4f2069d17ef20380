# The control that never sees an edge.
name: mlp
_target_: gnnsna.models.convolution.MLP
hidden: 32
dropout: 0.0
input_dropout: 0.0
