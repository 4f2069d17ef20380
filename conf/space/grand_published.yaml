train.lr: {low: 0.005, high: 0.2, log: true}
train.weight_decay: {low: 0.0002, high: 0.001, log: true}
model.hops: {low: 2, high: 10}
model.input_dropout: [0.0, 0.5, 0.6]
model.dropout: [0.2, 0.5, 0.8]
model.batch_norm: [false, true]
# With loss=grand:
loss.terms.grand.consistency: {low: 0.3, high: 2.0, log: true}
loss.terms.grand.temperature: [0.2, 0.3, 0.5]
