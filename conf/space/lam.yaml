loss.lam: {low: 0.02, high: 0.8, log: true}
