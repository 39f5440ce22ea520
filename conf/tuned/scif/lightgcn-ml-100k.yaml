# @package _global_
# python -m bench tune --protocol method=scif model=lightgcn dataset=ml-100k forget_ratio=0.001 --short --write conf/tuned/scif/lightgcn-ml-100k.yaml
# On validation data: influence_removed 0.519, twin_gap_closed 0.225, neighbour_gap_closed -0.884, neighbour_noise_ratio 0.229, speedup 23.6, ndcg_change 0.00906, score_shift 6.8
method: scif
scif:
  damping: 0.226
  step: 0.68
  iterations: 2
  hessian_negatives: 1
