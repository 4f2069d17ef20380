# A 100 x 100 grid, labelled by whether a cell holds a mine (Platonov et al. 2023).
name: minesweeper
_target_: gnnsna.datasets.published.heterophilous
source: minesweeper
bag_of_words: false
split: public  # or random, ordered
threshold: auto
