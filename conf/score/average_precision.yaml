_target_: gnnsna.scores.ranking.AveragePrecision
