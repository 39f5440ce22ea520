# @package _global_
# python -m bench tune --protocol method=replay dataset=ml-100k forget_ratio=0.001 --write conf/tuned/replay/bpr-ml-100k.yaml
# On validation data: influence_removed 0.984, twin_gap_closed 0.894, neighbour_gap_closed 0.487, neighbour_noise_ratio 0.0726, speedup 6.02, ndcg_change 0.00864, score_shift 0.14
method: replay
replay:
  response: 2.04
  samples: 2048
