_target_: gnnsna.scores.numbers.RMSE
