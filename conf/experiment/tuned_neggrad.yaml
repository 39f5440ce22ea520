# @package _global_
# python -m bench tune method=neggrad dataset=ml-1m,ml-100k forget_ratio=0.0002,0.01 --trials 50 --write conf/experiment/tuned_neggrad.yaml
# On validation data: influence_removed 0.21, twin_gap_closed 0.164, neighbour_gap_closed 0.0394, speedup 15.1, ndcg_change 0.000603
method: neggrad
neggrad:
  beta: 0.12
  steps: 8
  learning_rate: 0.00723
  clip: 0.1
