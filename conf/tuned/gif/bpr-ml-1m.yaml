# @package _global_
# python -m bench tune --protocol method=gif dataset=ml-1m forget_ratio=0.0002 --write conf/tuned/gif/bpr-ml-1m.yaml
# On validation data: influence_removed 0.696, twin_gap_closed 0.534, neighbour_gap_closed 0.114, neighbour_noise_ratio 0.0628, speedup 4.78, ndcg_change 0.00275, score_shift 0.641
method: gif
gif:
  step: 1.48
  gauss_newton: true
  hessian_sample: 0.115
  iterations: 50
  scale: 1.12
