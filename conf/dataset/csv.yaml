# Your own graph: see docs/own-graph.md. A column left at null is found by its usual name.
name: csv
_target_: gnnsna.datasets.own.files.from_files
edges: null  # CSV, TSV, an edge list or Parquet; or a whole graph as .graphml, .mtx or .npz
nodes: null  # optional: a row for each node
feature_file: null  # optional: .json, a table of id, feature and value, .npy or SciPy's .npz
directed: false
bipartite: null  # true if sources and targets are two kinds of node; null: as the file declares
repeats: mean  # or sum: the weight of an edge that is listed several times
unknown_nodes: refuse  # or drop: edges and features of ids that are no nodes

source: null
target: null
weight: null
id: null
label: null  # a column, or a list of them
split_column: null
graph_column: null  # for task=graph, the column that names each node's graph: see docs/batches.md
features: null  # a list; null is every other column
categorical: []  # one-hot even if they hold numbers
ignore: []
unlabelled: []  # labels that mean unknown, besides an empty cell
scaling: auto  # or standardize, bag_of_words, none
feature_rows: null  # id or order: whose row of a feature matrix is whose, where both could be

separator: null  # comma, semicolon, tab, space, or one character
decimal: null  # point or comma
edge_header: null  # true or false, for a first row without a usual name
node_header: null
encoding: utf-8

split: auto  # the file's own, else random; or ordered
threshold: auto
