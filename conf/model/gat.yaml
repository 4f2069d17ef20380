name: gat
_target_: gnnsna.models.gat.GAT
hidden: 32  # for each head
heads: 8
dropout: 0.6
