# @package _global_
# python -m bench tune method=finetune dataset=ml-1m,ml-100k forget_ratio=0.0002,0.01 --trials 50 --write conf/experiment/tuned_finetune.yaml
# On validation data: influence_removed 0.00844, twin_gap_closed 0.00573, neighbour_gap_closed -0.0359, speedup 23.5, ndcg_change -0.00142
method: finetune
finetune:
  epochs: 1
  rate: 0.202
