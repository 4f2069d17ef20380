# Each node has one class.
name: node
_target_: gnnsna.tasks.node.NodeClassification
class_weights: null  # balanced, balanced_if_binary, or a weight for each class
