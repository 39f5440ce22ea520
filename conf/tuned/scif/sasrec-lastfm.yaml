# @package _global_
# python -m bench tune --protocol method=scif model=sasrec dataset=lastfm forget_ratio=0.001 --short sasrec.dim=32 sasrec.blocks=1 sasrec.epochs=30 sasrec.negatives=256 sasrec.learning_rate=0.01 sasrec.dropout=0.3 --write conf/tuned/scif/sasrec-lastfm.yaml
# On validation data: influence_removed 0.835, twin_gap_closed 0.423, neighbour_gap_closed 0.000238, neighbour_noise_ratio 0.429, speedup 2.84, ndcg_change 0.042, score_shift 0.442
method: scif
scif:
  damping: 2.01
  step: 0.292
  iterations: 7
  hessian_negatives: 2
sasrec:
  dim: 32
  epochs: 30
  negatives: 256
  dropout: 0.3
  learning_rate: 0.01
  blocks: 1
