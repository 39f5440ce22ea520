# @package _global_
# python -m bench tune --protocol method=replay dataset=ml-100k forget_ratio=0.001 --write conf/tuned/replay/bpr-ml-100k.yaml
# On validation data: influence_removed 0.992, twin_gap_closed 0.885, neighbour_gap_closed 0.428, neighbour_noise_ratio 0.081, speedup 18.1, ndcg_change 0.0122, score_shift 0.142
method: replay
replay:
  response: 2.03
  samples: 512
