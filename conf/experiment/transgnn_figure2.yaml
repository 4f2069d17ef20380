description: >-
  Accuracy with each combination of TransGNN's loss terms.
report: {paper: transgnn, title: Figure 2, kind: ablation}
seeds: &seeds "seeds=[0,1,2,3,4,5,6,7,8,9]"
sweeps:
  - [dataset=cora, dataset.split=public, "model=gcn,sgc,gat,gatv2", train.select=last,
     "measures.scopes=[]", *seeds, "loss=baseline,transgnn"]
  - [dataset=cora, dataset.split=public, "model=gcn,sgc,gat,gatv2", train.select=last,
     "measures.scopes=[]", *seeds, loss=transgnn, loss.view=empty]
  - [dataset=cora, dataset.split=public, "model=gcn,sgc,gat,gatv2", train.select=last,
     "measures.scopes=[]", *seeds, loss=transgnn, "loss.sim=-1,1"]
  - [dataset=cora, dataset.split=public, "model=gcn,sgc,gat,gatv2", train.select=last,
     "measures.scopes=[]", *seeds, loss=transgnn, loss.trans=0, loss.sim=1]
  - [dataset=airports_usa, dataset.split=ordered, dataset.directed=true, "model=gcn,sgc,gat,gatv2",
     train.select=last, "measures.scopes=[]", *seeds, "loss=baseline,transgnn"]
  - [dataset=airports_usa, dataset.split=ordered, dataset.directed=true, "model=gcn,sgc,gat,gatv2",
     train.select=last, "measures.scopes=[]", *seeds, loss=transgnn, loss.view=empty]
  - [dataset=airports_usa, dataset.split=ordered, dataset.directed=true, "model=gcn,sgc,gat,gatv2",
     train.select=last, "measures.scopes=[]", *seeds, loss=transgnn, "loss.sim=-1,1"]
  - [dataset=airports_usa, dataset.split=ordered, dataset.directed=true, "model=gcn,sgc,gat,gatv2",
     train.select=last, "measures.scopes=[]", *seeds, loss=transgnn, loss.trans=0, loss.sim=1]
  - [dataset=twitch_pt, dataset.split=ordered, "model=gcn,sgc,gat,gatv2", train.select=last,
     "measures.scopes=[]", *seeds, "loss=baseline,transgnn"]
  - [dataset=twitch_pt, dataset.split=ordered, "model=gcn,sgc,gat,gatv2", train.select=last,
     "measures.scopes=[]", *seeds, loss=transgnn, loss.view=empty]
  - [dataset=twitch_pt, dataset.split=ordered, "model=gcn,sgc,gat,gatv2", train.select=last,
     "measures.scopes=[]", *seeds, loss=transgnn, "loss.sim=-1,1"]
  - [dataset=twitch_pt, dataset.split=ordered, "model=gcn,sgc,gat,gatv2", train.select=last,
     "measures.scopes=[]", *seeds, loss=transgnn, loss.trans=0, loss.sim=1]
