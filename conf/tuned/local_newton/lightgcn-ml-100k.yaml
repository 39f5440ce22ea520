# @package _global_
# python -m bench tune --protocol method=local_newton model=lightgcn dataset=ml-100k forget_ratio=0.001 --short --write conf/tuned/local_newton/lightgcn-ml-100k.yaml
# On validation data: influence_removed 0.889, twin_gap_closed 0.647, neighbour_gap_closed 0.0432, neighbour_noise_ratio 0.116, speedup 183, ndcg_change 0.00352, score_shift 1.05
method: local_newton
local_newton:
  user_gain: 1.68
  item_gain: 0.709
  user_damping: 0.955
  item_damping: 0.464
