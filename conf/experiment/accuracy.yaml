description: >-
  Single models beside the best published scores, and structural features beside their control, on
  seeds that no choice of settings used.
sweeps:
  - [dataset=minesweeper, model=resgcn, recipe=paper, "measures.scopes=[]",
     "splits=[0,1,2]", seeds=200]
  - ["dataset=squirrel_filtered,chameleon_filtered", model=resgcn, recipe=paper,
     "measures.scopes=[]", "splits=range(0,10)", seeds=200]
  - ["dataset=cora,citeseer,pubmed", model=grand_published, loss=grand, recipe=paper,
     "measures.scopes=[]", "seeds=range(200,220)"]
  - [dataset=tolokers, model=ressage, model.layers=4, model.dropout=0.2, train.weight_decay=0,
     recipe=strong, "dataset.structure=false,true,shuffled", "measures.scopes=[]",
     "splits=[0,1,2]", seeds=200]
  - [dataset=facebook, model=fsgnn, train.row_normalize=true, train.weight_decay=0.00001,
     recipe=strong, "dataset.structure=false,true,shuffled", "measures.scopes=[]",
     "splits=range(0,10)", seeds=200]
  - [dataset=airports_usa, model=fsgnn,
     recipe=strong, "dataset.structure=false,true,shuffled", "measures.scopes=[]",
     "splits=range(0,10)", seeds=200]
