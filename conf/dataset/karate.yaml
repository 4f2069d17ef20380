# Zachary's karate club (1977), labelled by the club that each member joined.
name: karate
_target_: gnnsna.datasets.builtin.karate
split: random  # or ordered
threshold: auto
