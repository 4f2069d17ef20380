_target_: gnnsna.scores.numbers.R2
