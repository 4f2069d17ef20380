# PyG's GraphSAGE, run as a user's own model is.
name: sage
_target_: torch_geometric.nn.GraphSAGE
embedding: act
hidden_channels: 64
num_layers: 2
dropout: 0.5
