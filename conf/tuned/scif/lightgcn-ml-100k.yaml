# @package _global_
# python -m bench tune --protocol method=scif model=lightgcn dataset=ml-100k forget_ratio=0.001 --short --write conf/tuned/scif/lightgcn-ml-100k.yaml
# On validation data: influence_removed 0.552, twin_gap_closed 0.231, neighbour_gap_closed -1.07, neighbour_noise_ratio 0.252, speedup 22.6, ndcg_change 0.0094, score_shift 6.71
method: scif
scif:
  damping: 1.21
  step: 2.0
  iterations: 6
  hessian_negatives: 4
