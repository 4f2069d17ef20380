name: fsgnn
_target_: gnnsna.models.fsgnn.FSGNN
hidden: 64
hops: 3
dropout: 0.25
normalize: true  # each branch's rows to length 1
