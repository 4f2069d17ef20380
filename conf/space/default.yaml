# A list is a choice; {low, high, log, step} is a range. Keys that a model lacks are left out.
train.lr: {low: 0.005, high: 0.05, log: true}
train.weight_decay: {low: 0.00001, high: 0.01, log: true}
model.dropout: {low: 0.0, high: 0.8, step: 0.05}
