# @package _global_
# python -m bench tune --protocol method=scif dataset=ml-100k forget_ratio=0.001 --write conf/tuned/scif/bpr-ml-100k.yaml
# On validation data: influence_removed 0.609, twin_gap_closed 0.187, neighbour_gap_closed -1.45, neighbour_noise_ratio 0.346, speedup 6.43, ndcg_change 0.016, score_shift 13.5
method: scif
scif:
  damping: 7.46
  step: 1.79
  iterations: 8
  hessian_negatives: 1
