# The defaults of `python -m bench`; `python -m bench --help` explains each key.
# A plugin's options go under its name, as in `sisa: {shards: 8}`.
defaults:
  - _self_
  - experiment: null

method: ubpr
model: bpr
dataset: synthetic
split: null
evaluate_on: test
forget: interactions
forget_ratio: 0.0002
requests: 1
seed: 0
audit: basic
device: cpu
draws: rows
tuned: false

out: null
threads: null
timeout: null
plugins: []
baselines: true
report: true
style: null
data_dir: null
cache_dir: null

hydra:
  output_subdir: null
  job:
    chdir: false
