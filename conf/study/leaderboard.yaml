# `python -m bench reproduce leaderboard`: every method, with the full audit.
sweeps:
  interactions:
    <<: &every
      dataset: ml-100k,ml-1m,pinterest
      method: sisa,receraser,ultrare,ubpr,ubpr_paper,ifru,scif,finetune,neggrad,local_newton,svd_perturb,demote
      audit: full
      # One seed keeps it to minutes; add seed=0,1,2 for intervals.
      seed: 0
    forget: interactions
    forget_ratio: 0.0002
  users:
    <<: *every
    forget: users
    forget_ratio: 0.0017
  poison:
    <<: *every
    forget: poison
    forget_ratio: 0.01

quick:
  interactions: {dataset: ml-100k}
  users: {dataset: ml-100k}
  poison: {dataset: ml-100k}

figures:
  interactions: [tradeoff*_bpr_*, roc_bpr*]
  users: [tradeoff*_bpr_*]
  poison: [tradeoff*_bpr_*]
tables:
  users: [pnpr_ml*, pnpr_pinterest*]
