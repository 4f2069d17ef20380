# Written by scripts/tune_beyond.sh; docs/beyond.md has the method and the results.
name: tuned
base: paper
cases:
- when: {dataset: cora, model: grand, loss: consistency, task: node, loss.view: transitivity,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.hops: 9, model.node_dropout: 0.7, model.input_dropout: 0.5, model.dropout: 0.5,
    loss.consistency: 0.772, loss.temperature: 0.2, loss.threshold: 0.5, train.epochs: 600,
    train.select: val_loss, train.lr: 0.0124, train.weight_decay: 0.000882}
  found: {validation: 0.832, trials: 12, splits: 0, seeds: 0}
- when: {dataset: cora, model: grand, loss: consistency, task: node, loss.view: graph,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.hops: 6, model.node_dropout: 0.5, model.input_dropout: 0.5, model.dropout: 0.5,
    loss.consistency: 1.37, loss.temperature: 0.6, train.epochs: 600, train.select: val_loss,
    train.lr: 0.0348, train.weight_decay: 0.00096}
  found: {validation: 0.83, trials: 12, splits: 0, seeds: 0}
- when: {dataset: cora, model: grand, loss: baseline, task: node, loss.view: null,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.hops: 7, model.node_dropout: 0.6, model.input_dropout: 0.5, model.dropout: 0.2,
    train.epochs: 600, train.select: val_loss, train.lr: 0.0235, train.weight_decay: 0.000952}
  found: {validation: 0.832, trials: 12, splits: 0, seeds: 0}
- when: {dataset: citeseer, model: grand, loss: consistency, task: node, loss.view: transitivity,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.hops: 6, model.node_dropout: 0.7, model.dropout: 0.5, loss.consistency: 1.2,
    loss.temperature: 0.6, loss.threshold: 0.5, train.epochs: 400, train.select: val_loss,
    train.lr: 0.0148, train.weight_decay: 0.000667}
  found: {validation: 0.75, trials: 12, splits: 0, seeds: 0}
- when: {dataset: citeseer, model: grand, loss: consistency, task: node, loss.view: graph,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.hops: 5, model.node_dropout: 0.6, model.dropout: 0.7, loss.consistency: 0.514,
    loss.temperature: 0.3, train.epochs: 400, train.select: val_loss, train.lr: 0.0252,
    train.weight_decay: 0.000334}
  found: {validation: 0.75, trials: 12, splits: 0, seeds: 0}
- when: {dataset: citeseer, model: grand, loss: baseline, task: node, loss.view: null,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.hops: 7, model.node_dropout: 0.7, model.dropout: 0.5, train.epochs: 400,
    train.select: val_loss, train.lr: 0.0319, train.weight_decay: 0.000475}
  found: {validation: 0.742, trials: 12, splits: 0, seeds: 0}
- when: {dataset: pubmed, model: grand, loss: consistency, task: node, loss.view: transitivity,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.hops: 8, model.node_dropout: 0.5, model.dropout: 0.5, loss.consistency: 1.0,
    loss.temperature: 0.5, loss.threshold: 0.4, train.epochs: 200, train.select: val_loss,
    train.lr: 0.01, train.weight_decay: 0.0005}
  found: {validation: 0.818, trials: 8, splits: 0, seeds: 0}
- when: {dataset: pubmed, model: grand, loss: consistency, task: node, loss.view: graph,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.hops: 8, model.node_dropout: 0.5, model.dropout: 0.5, loss.consistency: 1.0,
    loss.temperature: 0.5, loss.threshold: 0.4, train.epochs: 200, train.select: val_loss,
    train.lr: 0.01, train.weight_decay: 0.0005}
  found: {validation: 0.816, trials: 8, splits: 0, seeds: 0}
- when: {dataset: pubmed, model: grand, loss: baseline, task: node, loss.view: null,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.hops: 8, model.node_dropout: 0.5, model.dropout: 0.5, loss.threshold: 0.4,
    train.epochs: 200, train.select: val_loss, train.lr: 0.01, train.weight_decay: 0.0005}
  found: {validation: 0.816, trials: 8, splits: 0, seeds: 0}
- when: {dataset: texas, model: fsgnn, loss: clustering, task: node, loss.view: null,
    loss.gradient: true, loss.unsupervised: false, loss.learnable: false}
  set: {model.dropout: 0.7, loss.lam: 0.0677, train.epochs: 400, train.patience: 50,
    train.select: val_loss, train.lr: 0.01, train.weight_decay: 0.001, train.output_weight_decay: 0.0,
    train.selection_lr: 0.01, train.selection_weight_decay: 0.001}
  found:
    validation: 0.861
    trials: 8
    splits: [0, 1, 2, 3, 4]
    seeds: 0
- when: {dataset: texas, model: fsgnn, loss: rescaled, task: node, loss.view: null,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.dropout: 0.45, loss.lam: 0.432, train.epochs: 400, train.patience: 50,
    train.select: val_loss, train.lr: 0.0173, train.weight_decay: 0.002, train.output_weight_decay: 0.0001,
    train.selection_lr: 0.04, train.selection_weight_decay: 0.01}
  found:
    validation: 0.861
    trials: 8
    splits: [0, 1, 2, 3, 4]
    seeds: 0
- when: {dataset: texas, model: fsgnn, loss: baseline, task: node, loss.view: null,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.dropout: 0.25, train.epochs: 400, train.patience: 50, train.select: val_loss,
    train.lr: 0.0291, train.weight_decay: 0.002, train.output_weight_decay: 0.0001,
    train.selection_lr: 0.02, train.selection_weight_decay: 0.1}
  found:
    validation: 0.861
    trials: 8
    splits: [0, 1, 2, 3, 4]
    seeds: 0
- when: {dataset: wisconsin, model: fsgnn, loss: clustering, task: node, loss.view: null,
    loss.gradient: true, loss.unsupervised: false, loss.learnable: false}
  set: {model.dropout: 0.45, loss.lam: 0.432, train.epochs: 400, train.patience: 50,
    train.select: val_loss, train.lr: 0.0173, train.weight_decay: 0.002, train.output_weight_decay: 0.0001,
    train.selection_lr: 0.04, train.selection_weight_decay: 0.01}
  found:
    validation: 0.8425
    trials: 8
    splits: [0, 1, 2, 3, 4]
    seeds: 0
- when: {dataset: wisconsin, model: fsgnn, loss: rescaled, task: node, loss.view: null,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.dropout: 0.45, loss.lam: 0.432, train.epochs: 400, train.patience: 50,
    train.select: val_loss, train.lr: 0.0173, train.weight_decay: 0.002, train.output_weight_decay: 0.0001,
    train.selection_lr: 0.04, train.selection_weight_decay: 0.01}
  found:
    validation: 0.8425
    trials: 8
    splits: [0, 1, 2, 3, 4]
    seeds: 0
- when: {dataset: wisconsin, model: fsgnn, loss: baseline, task: node, loss.view: null,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.dropout: 0.25, train.epochs: 400, train.patience: 50, train.select: val_loss,
    train.lr: 0.0291, train.weight_decay: 0.002, train.output_weight_decay: 0.0001,
    train.selection_lr: 0.02, train.selection_weight_decay: 0.1}
  found:
    validation: 0.8475
    trials: 8
    splits: [0, 1, 2, 3, 4]
    seeds: 0
- when: {dataset: cornell_2021, model: fsgnn, loss: clustering, task: node, loss.view: null,
    loss.gradient: true, loss.unsupervised: false, loss.learnable: false}
  set: {model.dropout: 0.45, loss.lam: 0.432, train.epochs: 400, train.patience: 50,
    train.select: val_loss, train.lr: 0.0173, train.weight_decay: 0.002, train.output_weight_decay: 0.0001,
    train.selection_lr: 0.04, train.selection_weight_decay: 0.01}
  found:
    validation: 0.8542
    trials: 8
    splits: [0, 1, 2, 3, 4]
    seeds: 0
- when: {dataset: cornell_2021, model: fsgnn, loss: rescaled, task: node, loss.view: null,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.dropout: 0.25, loss.lam: 0.0555, train.epochs: 400, train.patience: 50,
    train.select: val_loss, train.lr: 0.02, train.weight_decay: 0.0001, train.output_weight_decay: 0.0001,
    train.selection_lr: 0.04, train.selection_weight_decay: 0.001}
  found:
    validation: 0.8678
    trials: 8
    splits: [0, 1, 2, 3, 4]
    seeds: 0
- when: {dataset: cornell_2021, model: fsgnn, loss: baseline, task: node, loss.view: null,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.dropout: 0.7, train.epochs: 400, train.patience: 50, train.select: val_loss,
    train.lr: 0.0231, train.weight_decay: 0.002, train.output_weight_decay: 0.0, train.selection_lr: 0.01,
    train.selection_weight_decay: 0.001}
  found:
    validation: 0.8441
    trials: 8
    splits: [0, 1, 2, 3, 4]
    seeds: 0
- when: {dataset: chameleon, model: fsgnn, loss: clustering, task: node, loss.view: null,
    loss.gradient: true, loss.unsupervised: false, loss.learnable: false}
  set: {model.dropout: 0.5, loss.lam: 0.0677, train.epochs: 500, train.patience: 100,
    train.select: val_loss, train.lr: 0.005, train.weight_decay: 0.0, train.output_weight_decay: 0.0,
    train.selection_lr: 0.005, train.selection_weight_decay: 0.1}
  found:
    validation: 0.7743
    trials: 4
    splits: [0, 1]
    seeds: 0
- when: {dataset: chameleon, model: fsgnn, loss: rescaled, task: node, loss.view: null,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.dropout: 0.5, loss.lam: 0.0677, train.epochs: 500, train.patience: 100,
    train.select: val_loss, train.lr: 0.005, train.weight_decay: 0.0, train.output_weight_decay: 0.0,
    train.selection_lr: 0.005, train.selection_weight_decay: 0.1}
  found:
    validation: 0.7689
    trials: 4
    splits: [0, 1]
    seeds: 0
- when: {dataset: chameleon, model: fsgnn, loss: baseline, task: node, loss.view: null,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.dropout: 0.5, train.epochs: 500, train.patience: 100, train.select: val_loss,
    train.lr: 0.005, train.weight_decay: 0.0, train.output_weight_decay: 0.0, train.selection_lr: 0.005,
    train.selection_weight_decay: 0.1}
  found:
    validation: 0.7702
    trials: 4
    splits: [0, 1]
    seeds: 0
- when: {dataset: actor, model: fsgnn, loss: clustering, task: node, loss.view: null,
    loss.gradient: true, loss.unsupervised: false, loss.learnable: false}
  set: {model.dropout: 0.7, model.normalize: false, loss.lam: 0.0677, train.epochs: 1500,
    train.patience: 30, train.select: val_loss, train.lr: 0.01, train.weight_decay: 0.0001,
    train.output_weight_decay: 0.001, train.selection_lr: 0.01, train.selection_weight_decay: 0.01}
  found:
    validation: 0.3945
    trials: 4
    splits: [0, 1]
    seeds: 0
- when: {dataset: actor, model: fsgnn, loss: rescaled, task: node, loss.view: null,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.dropout: 0.7, model.normalize: false, loss.lam: 0.0677, train.epochs: 1500,
    train.patience: 30, train.select: val_loss, train.lr: 0.01, train.weight_decay: 0.0001,
    train.output_weight_decay: 0.001, train.selection_lr: 0.01, train.selection_weight_decay: 0.01}
  found:
    validation: 0.3931
    trials: 4
    splits: [0, 1]
    seeds: 0
- when: {dataset: actor, model: fsgnn, loss: baseline, task: node, loss.view: null,
    loss.gradient: false, loss.unsupervised: false, loss.learnable: false}
  set: {model.dropout: 0.7, model.normalize: false, train.epochs: 1500, train.patience: 30,
    train.select: val_loss, train.lr: 0.01, train.weight_decay: 0.0001, train.output_weight_decay: 0.001,
    train.selection_lr: 0.01, train.selection_weight_decay: 0.01}
  found:
    validation: 0.3943
    trials: 4
    splits: [0, 1]
    seeds: 0
