# @package _global_
# python -m bench tune --protocol method=neggrad dataset=ml-100k forget_ratio=0.001 --write conf/tuned/neggrad/bpr-ml-100k.yaml
# On validation data: influence_removed 1.2, twin_gap_closed 0.531, neighbour_gap_closed -1.81, neighbour_noise_ratio 0.397, speedup 10.4, ndcg_change 0.00143, score_shift 1.65
method: neggrad
neggrad:
  beta: 0.529
  steps: 6
  learning_rate: 0.187
  clip: 0.0395
