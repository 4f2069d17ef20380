description: >-
  Accuracy on the original graph after training with edges removed or added.
report: {paper: transgnn, title: Figure 1, kind: noise}
seeds: &seeds "seeds=[0,1,2,3,4,5,6,7,8,9]"
sweeps:
  - ["dataset=cora,citeseer,pubmed", dataset.split=public, "model=gcn,sgc,gat,gatv2",
     train.select=last, "measures.scopes=[]", *seeds, "loss=baseline,transgnn"]
  - ["dataset=cora,citeseer,pubmed", dataset.split=public, "model=gcn,sgc,gat,gatv2",
     train.select=last, "measures.scopes=[]", *seeds, "loss=baseline,transgnn",
     "dataset.remove_edges=0.1,0.2,0.3,0.4,0.5"]
  - ["dataset=cora,citeseer,pubmed", dataset.split=public, "model=gcn,sgc,gat,gatv2",
     train.select=last, "measures.scopes=[]", *seeds, "loss=baseline,transgnn",
     "dataset.add_edges=0.1,0.2,0.3,0.4,0.5"]
  # The control runs at the two ends only.
  - ["dataset=cora,citeseer,pubmed", dataset.split=public, "model=gcn,sgc,gat,gatv2",
     train.select=last, "measures.scopes=[]", *seeds, loss=transgnn, loss.view=empty]
  - ["dataset=cora,citeseer,pubmed", dataset.split=public, "model=gcn,sgc,gat,gatv2",
     train.select=last, "measures.scopes=[]", *seeds, loss=transgnn, loss.view=empty,
     dataset.remove_edges=0.5]
  - ["dataset=cora,citeseer,pubmed", dataset.split=public, "model=gcn,sgc,gat,gatv2",
     train.select=last, "measures.scopes=[]", *seeds, loss=transgnn, loss.view=empty,
     dataset.add_edges=0.5]
