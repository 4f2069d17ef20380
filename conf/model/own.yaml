# Any torch.nn.Module with forward(x, edge_index). Add its arguments with +model.NAME=VALUE.
name: null  # the class's name
_target_: ???
embedding: null  # the layer whose output is the embedding
