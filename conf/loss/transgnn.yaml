# L on G + trans * L on G' + sim * (1 - cosine of the two outputs).
name: transgnn
view: transitivity
trans: 1.0
