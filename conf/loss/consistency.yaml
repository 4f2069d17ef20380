# L on G + consistency * (how far the predictions on G and G' are from agreeing, on all nodes).
name: consistency
view: transitivity
consistency: 1.0
