train.lr: {low: 0.01, high: 0.04, log: true}
train.weight_decay: {low: 0.0002, high: 0.001, log: true}
model.hops: {low: 2, high: 10}
model.node_dropout: [0.5, 0.6, 0.7]
model.dropout: [0.2, 0.5, 0.7]
