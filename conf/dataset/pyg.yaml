# Any PyG dataset, or a function that returns PyG's Data: see docs/own-graph.md.
name: pyg  # also the target's `name`, if it needs one
_target_: torch_geometric.datasets.KarateClub
arguments: {}  # the target's; `root` defaults to the cache
directed: false
split: auto  # the dataset's own masks, else random; or ordered
threshold: auto
