_target_: gnnsna.scores.numbers.MAE
