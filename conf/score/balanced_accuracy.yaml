_target_: gnnsna.scores.decisions.BalancedAccuracy
