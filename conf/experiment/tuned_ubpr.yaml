# @package _global_
# python -m bench tune method=ubpr dataset=ml-1m,ml-100k forget_ratio=0.0002,0.01 --trials 50 --min-speedup 12 --write conf/experiment/tuned_ubpr.yaml
# On validation data: influence_removed 0.471, twin_gap_closed 0.412, neighbour_gap_closed 0.168, speedup 12.4, ndcg_change 0.00253
method: ubpr
ubpr:
  damping: 1.78e-07
  step: 0.878
  iterations: 3
  gauss_newton: true
  hessian_sample: 0.585
