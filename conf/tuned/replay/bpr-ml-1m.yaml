# @package _global_
# python -m bench tune --protocol method=replay dataset=ml-1m forget_ratio=0.0002 --write conf/tuned/replay/bpr-ml-1m.yaml
# On validation data: influence_removed 0.983, twin_gap_closed 0.889, neighbour_gap_closed 0.567, neighbour_noise_ratio 0.0308, speedup 23.9, ndcg_change 0.00191, score_shift 0.0656
method: replay
replay:
  response: 1.9
  samples: 2048
