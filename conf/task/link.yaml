# Which pairs of nodes are linked? A dot product of two nodes' outputs says.
name: link
_target_: gnnsna.tasks.link.LinkPrediction
