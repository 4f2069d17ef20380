# The paper in which the model appears. TransGNN's recipe is the default of `train`.
name: paper
cases:
  - when: {model: fsgnn}
    set: {train.weight_decay: 0.001, train.output_weight_decay: 0.0, train.row_normalize: true}
  - when: {model: grand}
    set: {train.epochs: 500, train.weight_decay: 0.0005, train.row_normalize: true}
  # The graph autoencoder's (Kipf and Welling, 2016).
  - when: {task: link}
    set: {train.epochs: 200, train.weight_decay: 0.0}
