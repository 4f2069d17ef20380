# Chameleon without its duplicate nodes (Platonov et al. 2023).
name: chameleon_filtered
_target_: gnnsna.datasets.published.heterophilous
source: chameleon_filtered
split: public  # or random, ordered
threshold: auto
