# @package _global_
# python -m bench tune --protocol method=ubpr dataset=ml-1m forget_ratio=0.0002 --write conf/tuned/ubpr/bpr-ml-1m.yaml
# On validation data: influence_removed 0.843, twin_gap_closed 0.589, neighbour_gap_closed -0.131, neighbour_noise_ratio 0.0801, speedup 6.62, ndcg_change 0.00468, score_shift 0.433
method: ubpr
ubpr:
  damping: 1.57e-06
  step: 2.29
  iterations: 5
  gauss_newton: false
  hessian_sample: 0.681
