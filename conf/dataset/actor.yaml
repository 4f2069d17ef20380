# Actors named on the same Wikipedia page (Tang et al. 2009; Pei et al. 2020).
name: actor
_target_: gnnsna.datasets.published.geom_gcn
source: film
split: geom  # or random, ordered
threshold: 0.88
directed: true  # the arcs as stored, on which the published figures depend
paper: true
