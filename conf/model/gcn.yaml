name: gcn
_target_: gnnsna.models.convolution.GCN
hidden: 32
hops: 1  # in each of the two layers
dropout: 0.0
input_dropout: 0.0
