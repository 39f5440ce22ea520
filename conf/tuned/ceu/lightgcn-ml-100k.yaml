# @package _global_
# python -m bench tune --protocol method=ceu model=lightgcn dataset=ml-100k forget_ratio=0.001 --short --write conf/tuned/ceu/lightgcn-ml-100k.yaml
# On validation data: influence_removed 0.513, twin_gap_closed 0.417, neighbour_gap_closed -1.64, neighbour_noise_ratio 0.313, speedup 29.4, ndcg_change -0.00652, score_shift 1.17
method: ceu
ceu:
  step: 5.73
  gauss_newton: false
  hessian_sample: 0.257
  noise: 0.01
  damping: 1.26e-08
  iterations: 8
