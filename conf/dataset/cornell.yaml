# Links between university web pages, corrected (CMU WebKB; Platonov et al. 2023).
name: cornell
_target_: gnnsna.datasets.published.heterophilous
source: cornell
split: public  # or random, ordered
threshold: auto
paper: true
