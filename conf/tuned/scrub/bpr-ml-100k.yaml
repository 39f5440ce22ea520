# @package _global_
# python -m bench tune --protocol method=scrub dataset=ml-100k forget_ratio=0.001 --write conf/tuned/scrub/bpr-ml-100k.yaml
# On validation data: influence_removed 0.99, twin_gap_closed 0.409, neighbour_gap_closed -2.24, neighbour_noise_ratio 0.459, speedup 4.97, ndcg_change 0.0159, score_shift 5.83
method: scrub
scrub:
  sample: 155
  own_share: 1.0
  learning_rate: 0.00564
  epsilon: 0.00274
  epochs: 10
  ascents: 2
  alpha: 1.31
  temperature: 4.0
