# Citations between papers (Sen et al. 2008; Yang et al. 2016).
name: cora
_target_: gnnsna.datasets.published.planetoid
source: cora
split: public  # or geom, random, ordered
threshold: 0.4
paper: true
