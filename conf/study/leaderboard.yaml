# `python -m bench reproduce leaderboard`: every method, with the full audit.
sweeps:
  interactions:
    <<: &every
      dataset: ml-100k,ml-1m,pinterest
      method: sisa,receraser,ultrare,ubpr,ubpr_paper,ifru,scif,finetune,neggrad,local_newton,svd_perturb,demote
      audit: full
      # Add seed=0 for a third of the time, without intervals.
      seed: 0,1,2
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
  interactions: &small {dataset: ml-100k, seed: 0}
  users: *small
  poison: *small

figures:
  interactions: [tradeoff*_bpr_*, roc_bpr*]
  users: [tradeoff*_bpr_*]
  poison: [tradeoff*_bpr_*]
tables:
  users: [pnpr_ml*, pnpr_pinterest*]
