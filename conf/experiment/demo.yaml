# @package _global_
# What `make demo` runs. It needs no data.
dataset: synthetic
forget_ratio: 0.002
# A small audit. Its intervals cover the choice of seed, so one seed is enough.
audit: lira
measures: {models: 8}
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      method: sisa,ubpr
