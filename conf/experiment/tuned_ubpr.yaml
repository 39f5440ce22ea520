# @package _global_
# python -m bench tune method=ubpr dataset=ml-1m,ml-100k forget_ratio=0.0002,0.01 --trials 120 --min-speedup 11.5 --write conf/experiment/tuned_ubpr.yaml
# On validation data: influence_removed 0.544, twin_gap_closed 0.454, neighbour_gap_closed 0.137, speedup 12.2, ndcg_change 0.0032
method: ubpr
ubpr:
  damping: 2.46e-07
  step: 0.798
  iterations: 4
  gauss_newton: true
  hessian_sample: 0.339
