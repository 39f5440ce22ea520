# The primary config. The keys and their defaults are in bench/runs/config.py.
# A plugin's options go under its name, as in `sisa: {shards: 8}`.
defaults:
  - _self_
  - experiment: null

hydra:
  output_subdir: null
  job:
    chdir: false
