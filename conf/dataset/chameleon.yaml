# Wikipedia pages, many of them duplicates (Rozemberczki et al. 2021; Pei et al. 2020).
name: chameleon
_target_: gnnsna.datasets.published.geom_gcn
source: chameleon
split: geom  # or random, ordered
threshold: auto
directed: true  # the arcs as stored, on which the published figures depend
paper: true
