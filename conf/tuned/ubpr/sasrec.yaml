# @package _global_
# Not from the common protocol, whose audits are slow with SASRec. Of the trials of
# python -m bench tune method=ubpr model=sasrec dataset=lastfm tuned=true forget_ratio=0.001 --trials 14 --seeds 1 --maximise twin_gap_closed --quality 0.03
# this is the best that is at least twice as fast as Retrain.
# On validation data: influence_removed 1.02, twin_gap_closed 0.649, neighbour_gap_closed -0.426, speedup 4.58, ndcg_change 0.0171
method: ubpr
ubpr:
  damping: 1.87e-06
  step: 2.81
  iterations: 1
  gauss_newton: false
  hessian_sample: 0.849
sasrec: {epochs: 20, batches: 16}
