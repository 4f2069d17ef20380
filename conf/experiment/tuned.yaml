description: >-
  The tuned recipes: each method beside its baseline and its control, on seeds that tuning did not use.
sweeps:
  - ["dataset=cora,citeseer,pubmed", model=grand, recipe=tuned, "measures.scopes=[]",
     "seeds=range(100,120)", "loss=baseline,consistency"]
  - ["dataset=cora,citeseer,pubmed", model=grand, recipe=tuned, "measures.scopes=[]",
     "seeds=range(100,120)", loss=consistency, loss.view=graph]
  - ["dataset=texas,wisconsin,cornell_2021,chameleon,actor", model=fsgnn, recipe=tuned,
     "measures.scopes=[]", "splits=range(0,10)", "seeds=[100,101,102]", "loss=baseline,rescaled"]
  - ["dataset=texas,wisconsin,cornell_2021,chameleon,actor", model=fsgnn, recipe=tuned,
     "measures.scopes=[]", "splits=range(0,10)", "seeds=[100,101,102]", loss=clustering,
     loss.gradient=true]
