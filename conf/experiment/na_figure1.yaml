description: >-
  Modularity of the embedding graph while FSGNN trains.
report: {paper: network-analysis, title: Figure 1, kind: curves, measure: modularity}
sweeps:
  - ["dataset=cora,chameleon,actor", dataset.split=geom, "splits=[0,1,2,3,4]", model=fsgnn,
     "measures.scopes=[graph]", measures.min_size=3, loss=baseline, "measures.detector=louvain,cnm"]
  - ["dataset=cornell_2021,cornell,texas,wisconsin", "splits=[0,1,2,3,4]", model=fsgnn,
     "measures.scopes=[graph]", measures.min_size=3, loss=baseline, "measures.detector=louvain,cnm"]
