# Every key, its type and its default are in gnnsna/cli/schema.py; docs/configuration.md explains them.
defaults:
  - schema
  - _self_
  - dataset: sbm
  - model: fsgnn
  - loss: baseline
  - task: node

# Keys that every dataset has.
dataset:
  add_edges: 0.0
  remove_edges: 0.0
  noise_seed: 0
  structure: auto  # structural features: true, false, with_ids, or the control `shuffled`
  paper: false  # true for the two papers' datasets, whose defaults follow the papers

# Used only with a launcher, such as hydra/launcher=submitit_slurm.
hydra:
  output_subdir: null
  job:
    chdir: false
  run:
    dir: ${output_dir}/launcher
  sweep:
    dir: ${output_dir}/launcher/${now:%Y-%m-%d_%H-%M-%S-%f}
    subdir: ${hydra.job.num}
