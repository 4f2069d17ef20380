# Crowd workers who shared a task, labelled by whether they were banned (Platonov et al. 2023).
name: tolokers
_target_: gnnsna.datasets.published.heterophilous
source: tolokers
bag_of_words: false
split: public  # or random, ordered
threshold: auto
