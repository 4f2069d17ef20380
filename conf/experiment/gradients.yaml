description: >-
  Does a gradient through the measures cost accuracy? Validation scores only.
sweeps:
  - ["dataset=texas,wisconsin,cornell,cornell_2021", "splits=[0,1,2]", train.test=false,
     "measures.scopes=[]", "loss=rescaled,modularity,jaccard,clustering,centrality,full",
     loss.gradient=true, "loss.lam=[0.1,0.8]"]
  - ["dataset=cora,citeseer,pubmed,chameleon,chameleon_filtered,actor,airports_usa,twitch_pt",
     train.test=false, "measures.scopes=[]", loss.gradient=true,
     "loss=rescaled,modularity,jaccard,clustering,centrality,full"]
