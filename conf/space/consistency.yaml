loss.consistency: {low: 0.3, high: 2.0, log: true}
loss.temperature: {low: 0.2, high: 0.6, step: 0.1}
