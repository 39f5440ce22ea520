# @package _global_
# python -m bench tune --protocol method=neggrad model=lightgcn dataset=ml-100k forget_ratio=0.001 --short --write conf/tuned/neggrad/lightgcn-ml-100k.yaml
# On validation data: influence_removed 0.638, twin_gap_closed 0.471, neighbour_gap_closed -0.579, neighbour_noise_ratio 0.192, speedup 19, ndcg_change 0.00278, score_shift 1.88
method: neggrad
neggrad:
  beta: 0.174
  steps: 7
  learning_rate: 0.956
  clip: 0.0315
