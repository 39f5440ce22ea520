# @package _global_
# python -m bench tune --protocol method=gif model=lightgcn dataset=ml-100k forget_ratio=0.001 --short --write conf/tuned/gif/lightgcn-ml-100k.yaml
# On validation data: influence_removed 0.81, twin_gap_closed 0.515, neighbour_gap_closed -1.24, neighbour_noise_ratio 0.272, speedup 4.09, ndcg_change 0.0116, score_shift 1.04
method: gif
gif:
  step: 4.58
  gauss_newton: true
  hessian_sample: 0.0343
  iterations: 48
  scale: 0.748
