# Cornell's links with Texas's features and labels, as the papers had it. For their tables only.
name: cornell_2021
_target_: gnnsna.datasets.published.geom_gcn
source: cornell
split: geom  # or random, ordered
threshold: auto
directed: true  # the arcs as stored, on which the published figures depend
paper: true
