# Facebook pages that like each other, labelled by their type (Rozemberczki et al. 2021).
name: facebook
_target_: gnnsna.datasets.published.facebook
split: random  # or ordered
threshold: auto
