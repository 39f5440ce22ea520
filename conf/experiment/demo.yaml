# @package _global_
# What `make demo` runs. It needs no data.
dataset: synthetic
forget_ratio: 0.002
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      method: sisa,ubpr
