# `python -m bench reproduce ubpr`: Chen, Zhang, Li and Li, Chinese Journal of Electronics 34(3),
# 2025. The figures and claims come from a detailed second-hand account of the paper.
sweeps:
  ratios:
    dataset: ml-1m,pinterest
    method: sisa,receraser,ubpr,ubpr_paper
    forget_ratio: 0.0001,0.00015,0.0002,0.00025,0.0003,0.00035
    seed: 0,1,2
  # SISA with RecEraser's epochs per shard, so that neither is favoured.
  equal_budget:
    dataset: ml-1m,pinterest
    method: sisa,receraser
    sisa.epochs: null,50
    forget_ratio: 0.0002
    seed: 0,1,2
  users:
    dataset: ml-1m,pinterest
    method: ubpr,ubpr_paper
    forget: users
    forget_ratio: 0.0017
    seed: 0,1,2
  shares:
    dataset: ml-1m
    ml-1m.share: 0.25,0.5,0.75,1
    method: ubpr,ubpr_paper
    forget_ratio: 0.0002
    seed: 0,1,2

quick:
  ratios: {dataset: ml-100k, forget_ratio: "0.0002,0.00035", seed: 0}
  equal_budget: {dataset: ml-100k, seed: 0}
  users: {dataset: ml-100k, seed: 0}
  shares: {dataset: ml-100k, ml-1m.share: 1, ml-100k.share: "0.5,1", seed: 0}

curves: [sampled_ndcg, sampled_hr, ndcg]
figures:
  ratios: [sampled_ndcg_at_k_*, runtime*]
  users: [tsne*]
tables:
  ratios: [utility*, forgetting*, cost*]
  equal_budget: [utility*]
  users: [pnpr*]

published:
  ratio: 0.0002
  # HR@10 and NDCG@10, which look like ranking against 99 sampled items.
  quality:
    ml-1m: {original: [0.643, 0.369], retrain: [0.619, 0.354], ubpr: [0.621, 0.348]}
    pinterest: {original: [0.839, 0.510], retrain: [0.838, 0.506], ubpr: [0.837, 0.507]}
  ndcg_within: {ml-1m: 0.03, pinterest: 0.003}
  speedup: {ml-1m: 10, pinterest: 8}
