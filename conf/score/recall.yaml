_target_: gnnsna.scores.decisions.Recall
