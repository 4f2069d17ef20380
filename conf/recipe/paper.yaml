# The paper in which the model appears. TransGNN's recipe is the default of `train`.
name: paper
cases:
  - set: {}  # every run matches
  - when: {model: fsgnn}
    set: {train.weight_decay: 0.001, train.output_weight_decay: 0.0, train.row_normalize: true}
  - when: {model: grand}
    set: {train.epochs: 500, train.weight_decay: 0.0005, train.row_normalize: true}
  # Feng et al. (2020), for loss=grand. The YAML files' defaults are those for Cora.
  - when: {model: grand_published}
    set: {train.epochs: 5000, train.patience: 200, train.select: val_loss,
          train.weight_decay: 0.0005, train.row_normalize: true, measures.every: 10}
  - when: {model: grand_published, loss.unsupervised: false}
    set: {train.patience_on: either}
  - when: {model: grand_published, dataset: citeseer}
    set: {model.hops: 2, model.input_dropout: 0.0, model.dropout: 0.2}
  - when: {model: grand_published, dataset: citeseer, loss: grand}
    set: {loss.samples: 2, loss.terms.grand.consistency: 0.7, loss.temperature: 0.3}
  - when: {model: grand_published, dataset: pubmed}
    set: {model.hops: 5, model.input_dropout: 0.6, model.dropout: 0.8, model.batch_norm: true,
          train.lr: 0.2, train.patience: 100}
  - when: {model: grand_published, dataset: pubmed, loss: grand}
    set: {loss.temperature: 0.2}
  # Luo et al. (2024).
  - when: {model: [resgcn, ressage, resgat]}
    set: {train.epochs: 500, train.weight_decay: 0.0005, measures.every: 10}
  - when: {model: [resgcn, ressage, resgat], loss.unsupervised: false}
    set: {train.select: val_score}
  - when: {model: resgcn, dataset: minesweeper}
    set: {model.layers: 12, model.dropout: 0.2, train.weight_decay: 0.0, train.epochs: 2000}
  - when: {model: resgcn, dataset: squirrel_filtered}
    set: {model.layers: 4, model.hidden: 256, model.dropout: 0.7}
  - when: {model: resgcn, dataset: chameleon_filtered}
    set: {model.layers: 5, model.hidden: 512, model.dropout: 0.2, model.norm: none,
          model.skip: false, train.lr: 0.005, train.weight_decay: 0.001, train.epochs: 200}
  # The graph autoencoder's (Kipf and Welling, 2016).
  - when: {task: link}
    set: {train.epochs: 200, train.weight_decay: 0.0}
