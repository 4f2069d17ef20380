_target_: gnnsna.scores.decisions.MacroF1
