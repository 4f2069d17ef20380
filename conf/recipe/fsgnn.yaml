# FSGNN's authors' own settings (Maurya, Liu and Murata, 2021), made for dataset.split=geom.
name: fsgnn
base: paper
cases:
  - when: {model: fsgnn, dataset: cora}
    set: {train.epochs: 1500, train.patience: 100, model.dropout: 0.6,
          train.lr: 0.01, train.selection_lr: 0.01, train.weight_decay: 0.001,
          train.output_weight_decay: 0.0001, train.selection_weight_decay: 0.1}
  - when: {model: fsgnn, dataset: citeseer}
    set: {train.epochs: 1500, train.patience: 100, model.dropout: 0.5,
          train.lr: 0.01, train.selection_lr: 0.005, train.weight_decay: 0.001,
          train.output_weight_decay: 0.0, train.selection_weight_decay: 0.0001}
  - when: {model: fsgnn, dataset: pubmed}
    set: {train.epochs: 1500, train.patience: 100, model.dropout: 0.7,
          train.lr: 0.01, train.selection_lr: 0.005, train.weight_decay: 0.0001,
          train.output_weight_decay: 0.0001, train.selection_weight_decay: 0.01}
  - when: {model: fsgnn, dataset: [chameleon, chameleon_filtered]}
    set: {train.epochs: 1500, train.patience: 100, model.dropout: 0.5,
          train.lr: 0.005, train.selection_lr: 0.005, train.weight_decay: 0.0,
          train.output_weight_decay: 0.0, train.selection_weight_decay: 0.1}
  - when: {model: fsgnn, dataset: wisconsin}
    set: {train.epochs: 1500, train.patience: 100, model.dropout: 0.5,
          train.lr: 0.01, train.selection_lr: 0.01, train.weight_decay: 0.001,
          train.output_weight_decay: 0.0001, train.selection_weight_decay: 0.0001}
  - when: {model: fsgnn, dataset: texas}
    set: {train.epochs: 1500, train.patience: 100, model.dropout: 0.7,
          train.lr: 0.01, train.selection_lr: 0.01, train.weight_decay: 0.001,
          train.output_weight_decay: 0.0, train.selection_weight_decay: 0.001}
  - when: {model: fsgnn, dataset: [cornell_2021, cornell]}
    set: {train.epochs: 1500, train.patience: 100, model.dropout: 0.5,
          train.lr: 0.01, train.selection_lr: 0.01, train.weight_decay: 0.001,
          train.output_weight_decay: 0.001, train.selection_weight_decay: 0.0}
  - when: {model: fsgnn, dataset: actor}
    set: {train.epochs: 1500, train.patience: 100, model.dropout: 0.7,
          train.lr: 0.01, train.selection_lr: 0.04, train.weight_decay: 0.001,
          train.output_weight_decay: 0.0001, train.selection_weight_decay: 0.0}
  - when: {model: fsgnn, dataset: actor, model.normalize: false}
    set: {train.epochs: 1500, train.patience: 100, model.dropout: 0.7,
          train.lr: 0.01, train.selection_lr: 0.01, train.weight_decay: 0.0001,
          train.output_weight_decay: 0.001, train.selection_weight_decay: 0.01}
