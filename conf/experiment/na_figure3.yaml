description: >-
  The mean weighted clustering coefficient of the embedding graph while FSGNN trains.
report: {paper: network-analysis, title: Figure 3, kind: curves, measure: clustering}
sweeps:
  - ["dataset=cora,chameleon,actor", dataset.split=geom, "splits=[0,1,2,3,4]", model=fsgnn,
     "measures.scopes=[graph]", measures.min_size=3, loss=baseline]
  - ["dataset=cornell_2021,cornell,texas,wisconsin", "splits=[0,1,2,3,4]", model=fsgnn,
     "measures.scopes=[graph]", measures.min_size=3, loss=baseline]
