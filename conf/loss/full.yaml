# L and all four measures (Eq. 3.5), with equal weights unless lam or weights is set.
name: full
measures: [modularity, jaccard, clustering, centrality]
