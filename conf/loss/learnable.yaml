# L and any subset of the measures, with weights that start equal and are learned.
name: learnable
measures: [modularity, jaccard, clustering, centrality]
learnable: true
