_target_: gnnsna.scores.decisions.Precision
