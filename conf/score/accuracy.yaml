_target_: gnnsna.scores.decisions.Accuracy
