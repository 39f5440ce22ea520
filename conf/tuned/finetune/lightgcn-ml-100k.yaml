# @package _global_
# python -m bench tune --protocol method=finetune model=lightgcn dataset=ml-100k forget_ratio=0.001 --short --write conf/tuned/finetune/lightgcn-ml-100k.yaml
# On validation data: influence_removed 0.479, twin_gap_closed 0.365, neighbour_gap_closed -6.28, neighbour_noise_ratio 0.885, speedup 5.94, ndcg_change 0.013, score_shift 2.52
method: finetune
finetune:
  epochs: 7
  rate: 4.89
