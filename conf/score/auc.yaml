_target_: gnnsna.scores.ranking.AUC
