# @package _global_
# python -m bench tune --protocol method=local_newton dataset=ml-1m forget_ratio=0.0002 --write conf/tuned/local_newton/bpr-ml-1m.yaml
# On validation data: influence_removed 0.962, twin_gap_closed 0.784, neighbour_gap_closed 0.273, neighbour_noise_ratio 0.0517, speedup 141, ndcg_change 0.0026, score_shift 0.0815
method: local_newton
local_newton:
  user_gain: 0.742
  item_gain: 1.23
  user_damping: 0.107
  item_damping: 0.601
