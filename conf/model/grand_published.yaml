# GRAND with input dropout after the propagation, as its authors ran it; made for loss=grand.
name: grand_published
_target_: gnnsna.models.grand_published.PublishedGRAND
hidden: 32
hops: 8
node_dropout: 0.5
input_dropout: 0.5
dropout: 0.5
batch_norm: false
