description: >-
  FSGNN with the Jaccard coefficient in its loss, on both Cornells, Texas and Wisconsin.
report: {paper: network-analysis, title: Table 6, kind: lambdas}
sweeps:
  # The baseline is also the row of lambda 0.
  - ["dataset=cornell_2021,cornell,texas,wisconsin", "splits=[0,1,2,3,4]", model=fsgnn,
     "measures.scopes=[train,val]", measures.min_size=3, loss=baseline]
  - ["dataset=cornell_2021,cornell,texas,wisconsin", "splits=[0,1,2,3,4]", model=fsgnn,
     "measures.scopes=[train,val]", measures.min_size=3, "loss=jaccard,rescaled",
     "loss.lam=[0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9,1.0]"]
