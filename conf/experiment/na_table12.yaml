description: >-
  FSGNN with learned weights for two or more measures, on both Cornells, Texas and Wisconsin.
report: {paper: network-analysis, title: Table 12, kind: subsets}
subsets: &subsets "loss.measures=\
  [modularity,jaccard],[modularity,clustering],[modularity,centrality],\
  [jaccard,clustering],[jaccard,centrality],[clustering,centrality],\
  [modularity,jaccard,clustering],[modularity,jaccard,centrality],\
  [modularity,clustering,centrality],[jaccard,clustering,centrality],\
  [modularity,jaccard,clustering,centrality]"
sweeps:
  - ["dataset=cornell_2021,cornell,texas,wisconsin", "splits=[0,1,2,3,4]", model=fsgnn,
     "measures.scopes=[train,val]", measures.min_size=3, loss=baseline]
  - ["dataset=cornell_2021,cornell,texas,wisconsin", "splits=[0,1,2,3,4]", model=fsgnn,
     "measures.scopes=[train,val]", measures.min_size=3, loss=learnable, *subsets]
  # With k measures the task's weight starts at 1 / (k + 1); these are the controls.
  - ["dataset=cornell_2021,cornell,texas,wisconsin", "splits=[0,1,2,3,4]", model=fsgnn,
     "measures.scopes=[train,val]", measures.min_size=3, loss=rescaled,
     "loss.lam=[0.666667,0.75,0.8]"]
