# Friendships between streamers, labelled by mature language (Rozemberczki et al. 2021).
name: twitch_pt
_target_: gnnsna.datasets.published.twitch
source: PTBR
split: random  # or ordered
threshold: 0.09
paper: true
