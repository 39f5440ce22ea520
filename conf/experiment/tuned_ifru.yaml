# @package _global_
# python -m bench tune method=ifru dataset=ml-1m,ml-100k forget_ratio=0.0002,0.01 --trials 50 --min-speedup 12 --write conf/experiment/tuned_ifru.yaml
# On validation data: influence_removed 0.594, twin_gap_closed 0.497, neighbour_gap_closed 0.165, speedup 12.2, ndcg_change -0.00105
method: ifru
ifru:
  neighbours: 0.0
  damping: 3.23e-07
  step: 1.24
  iterations: 3
  gauss_newton: true
  hessian_sample: 0.763
