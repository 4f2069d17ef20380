# Each node has any number of yes-or-no labels: 'dataset.label=[a,b]'.
name: multilabel
_target_: gnnsna.tasks.multilabel.MultiLabelClassification
class_weights: null  # balanced, or a weight for each label's positives
