# Links between university web pages (CMU WebKB; Pei et al. 2020).
name: wisconsin
_target_: gnnsna.datasets.published.geom_gcn
source: wisconsin
split: geom  # or random, ordered
threshold: auto
directed: true  # the arcs as stored, on which the published figures depend
paper: true
