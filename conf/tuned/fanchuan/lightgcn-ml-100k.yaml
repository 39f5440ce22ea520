# @package _global_
# python -m bench tune --protocol method=fanchuan model=lightgcn dataset=ml-100k forget_ratio=0.001 --short --write conf/tuned/fanchuan/lightgcn-ml-100k.yaml
# On validation data: influence_removed 0.599, twin_gap_closed 0.21, neighbour_gap_closed -3.58, neighbour_noise_ratio 0.556, speedup 10.6, ndcg_change 0.0225, score_shift 7.5
method: fanchuan
fanchuan:
  sample: 263
  own_share: 1.0
  learning_rate: 0.0158
  epsilon: 0.069
  rounds: 8
  temperature: 1.48
