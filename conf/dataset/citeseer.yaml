# Citations between papers (Sen et al. 2008; Yang et al. 2016).
name: citeseer
_target_: gnnsna.datasets.published.planetoid
source: citeseer
split: public  # or geom, random, ordered
threshold: 0.5
paper: true
