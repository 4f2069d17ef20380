# Each node has a number, or several: 'dataset.label=[a,b]'.
name: regression
_target_: gnnsna.tasks.regression.NodeRegression
transform: null  # log, or log1p where there are zeros: for counts, prices and other skewed values
