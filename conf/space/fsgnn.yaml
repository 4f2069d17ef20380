train.lr: {low: 0.005, high: 0.03, log: true}
train.weight_decay: [0.0, 0.0001, 0.0005, 0.001, 0.002]
train.output_weight_decay: [0.0, 0.0001, 0.001]
train.selection_lr: [0.005, 0.01, 0.02, 0.04]
train.selection_weight_decay: [0.0, 0.0001, 0.001, 0.01, 0.1]
model.dropout: {low: 0.25, high: 0.8, step: 0.05}
