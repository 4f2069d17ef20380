# For NCI1 and PROTEINS on the folds of Errica et al. (2020). The values were chosen on validation
# parts alone; docs/batches.md says from what. Name the data with dataset.name.
name: errica
cases:
  - when: {task: graph, model: resgcn, dataset: [NCI1, PROTEINS_full]}
    set: {train.lr: 0.005, train.schedule: cosine, train.weight_decay: 0.0, train.select: last,
          train.batch_graphs: 128, train.score: accuracy, measures.every: 20}
  - when: {task: graph, model: resgcn, dataset: NCI1}
    set: {train.epochs: 40, model.layers: 5, model.dropout: 0.1}
  - when: {task: graph, model: resgcn, dataset: PROTEINS_full}
    set: {train.epochs: 20, model.layers: 2, model.hidden: 32, task.width: 32,
          dataset.structure: true}
