# Links between university web pages (CMU WebKB; Pei et al. 2020).
name: texas
_target_: gnnsna.datasets.published.geom_gcn
source: texas
split: geom  # or random, ordered
threshold: auto
directed: true  # the arcs as stored, on which the published figures depend
paper: true
