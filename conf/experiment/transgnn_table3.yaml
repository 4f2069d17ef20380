description: >-
  Accuracy of four models with and without the transitivity graph.
report: {paper: transgnn, title: Table 3, kind: models, score: accuracy}
seeds: &seeds "seeds=[\
  0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,\
  25,26,27,28,29,30,31,32,33,34,35,36,37,38,39,40,41,42,43,44,45,46,47,48,49,\
  50,51,52,53,54,55,56,57,58,59,60,61,62,63,64,65,66,67,68,69,70,71,72,73,74,\
  75,76,77,78,79,80,81,82,83,84,85,86,87,88,89,90,91,92,93,94,95,96,97,98,99]"
sweeps:
  # Each pair of sweeps: the baseline and TransGNN, then the control, whose second graph is empty.
  - ["dataset=cora,citeseer,pubmed", dataset.split=public, "model=gcn,sgc,gat,gatv2",
     train.select=last, "measures.scopes=[]", *seeds, "loss=baseline,transgnn"]
  - ["dataset=cora,citeseer,pubmed", dataset.split=public, "model=gcn,sgc,gat,gatv2",
     train.select=last, "measures.scopes=[]", *seeds, loss=transgnn, loss.view=empty]
  - [dataset=airports_usa, dataset.split=ordered, dataset.directed=true, "model=gcn,sgc,gat,gatv2",
     train.select=last, "measures.scopes=[]", *seeds, "loss=baseline,transgnn"]
  - [dataset=airports_usa, dataset.split=ordered, dataset.directed=true, "model=gcn,sgc,gat,gatv2",
     train.select=last, "measures.scopes=[]", *seeds, loss=transgnn, loss.view=empty]
  - ["dataset=actor,twitch_pt", dataset.split=ordered, "model=gcn,sgc,gat,gatv2", train.select=last,
     "measures.scopes=[]", *seeds, "loss=baseline,transgnn"]
  - ["dataset=actor,twitch_pt", dataset.split=ordered, "model=gcn,sgc,gat,gatv2", train.select=last,
     "measures.scopes=[]", *seeds, loss=transgnn, loss.view=empty]
