# @package _global_
# python -m bench tune method=local_newton dataset=ml-1m,ml-100k forget_ratio=0.0002,0.01 --trials 50 --require 'influence_removed>=0.97' --write conf/experiment/tuned_local_newton.yaml
# On validation data: influence_removed 0.981, twin_gap_closed 0.769, neighbour_gap_closed 0.232, speedup 90.8, ndcg_change -0.00176
method: local_newton
local_newton:
  user_gain: 0.972
  item_gain: 1.06
  user_damping: 0.152
  item_damping: 0.669
