_target_: gnnsna.scores.decisions.WeightedF1
