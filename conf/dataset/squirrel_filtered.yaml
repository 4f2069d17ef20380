# Wikipedia's pages on squirrels, without duplicate nodes (Platonov et al. 2023).
name: squirrel_filtered
_target_: gnnsna.datasets.published.heterophilous
source: squirrel_filtered
split: public  # or random, ordered
threshold: auto
