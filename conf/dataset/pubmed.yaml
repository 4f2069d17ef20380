# Citations between papers (Sen et al. 2008; Yang et al. 2016).
name: pubmed
_target_: gnnsna.datasets.published.planetoid
source: pubmed
split: public  # or geom, random, ordered
threshold: 0.4
paper: true
