# @package _global_
# python -m bench tune method=scif dataset=ml-1m,ml-100k forget_ratio=0.0002,0.01 --trials 50 --write conf/experiment/tuned_scif.yaml
# On validation data: influence_removed 0.159, twin_gap_closed 0.0656, neighbour_gap_closed 0.0267, speedup 28.1, ndcg_change -0.00191
method: scif
scif:
  damping: 1.65
  step: 0.114
  iterations: 4
  hessian_negatives: 1
