# Flights between airports, labelled by activity (Ribeiro et al. 2017).
name: airports_usa
_target_: gnnsna.datasets.published.airports
source: usa
split: random  # or ordered
threshold: 0.5
directed: false  # true keeps one arc for each edge, as TransGNN's experiments do
paper: true
