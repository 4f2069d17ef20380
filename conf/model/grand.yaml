# Deep propagation with whole nodes dropped; made for loss=consistency.
name: grand
_target_: gnnsna.models.grand.GRAND
hidden: 32
hops: 8
node_dropout: 0.5
input_dropout: 0.0
dropout: 0.5
