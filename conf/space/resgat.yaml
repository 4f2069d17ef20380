train.lr: {low: 0.001, high: 0.02, log: true}
train.weight_decay: [0.0, 0.00005, 0.0005, 0.001]
model.layers: [2, 3, 4, 6, 8, 12]
model.hidden: [64, 128, 256]
model.dropout: [0.2, 0.3, 0.5, 0.7]
model.norm: [batch, layer, none]
model.skip: [true, false]
