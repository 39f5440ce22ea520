# `python -m bench reproduce receraser`: Chen, Sun, Zhang and Ding 2022, BPR on the authors' split
# of MovieLens-1M. The published figures are second-hand.
sweeps:
  table:
    dataset: ml-1m-receraser
    method: sisa,receraser
    # Both at the model's epochs per shard, and at RecEraser's.
    sisa.epochs: null,50
    receraser.epochs: null,20
    seed: 0,1,2
  # The authors' own choice of partition, and SISA dealt in the same way.
  by_interaction:
    dataset: ml-1m-receraser
    method: sisa,receraser
    sisa.unit: interactions
    sisa.epochs: 50
    receraser.unit: interactions
    receraser.rounds: 10
    seed: 0

quick:
  table: {dataset: ml-100k, split: holdout, seed: 0}
  by_interaction: {dataset: ml-100k, split: holdout}

figures:
  table: [ndcg_at_k_bpr*, runtime*]
tables:
  table: [cost*]

published:
  dataset: ml-1m-receraser
  # Recall@20 and NDCG@20 over the whole catalogue.
  quality: {retrain: [0.239, 0.337], sisa: [0.174, 0.268], receraser: [0.225, 0.319]}
