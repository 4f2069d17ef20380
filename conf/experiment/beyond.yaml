description: >-
  Single models beside the best published scores, and the tuned methods beside their baselines and
  controls, on seeds that no choice of settings used.
include: [accuracy, tuned]
sweeps: []
