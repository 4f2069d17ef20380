name: gatv2
_target_: gnnsna.models.gat.GATv2
hidden: 32  # for each head
heads: 8
dropout: 0.6
