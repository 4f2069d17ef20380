description: >-
  Kendall's tau of weighted degree of the embedding graph while FSGNN trains.
report: {paper: network-analysis, title: Figure 4, kind: curves, measure: kendall_tau}
sweeps:
  - ["dataset=cora,chameleon,actor", dataset.split=geom, "splits=[0,1,2,3,4]", model=fsgnn,
     "measures.scopes=[graph]", measures.min_size=3, loss=baseline]
  - ["dataset=cornell_2021,cornell,texas,wisconsin", "splits=[0,1,2,3,4]", model=fsgnn,
     "measures.scopes=[graph]", measures.min_size=3, loss=baseline]
