# `python -m bench reproduce leaderboard`: every method, tuned alike, under the per-example audit.
sweeps:
  interactions:
    <<: &every
      method: sisa,receraser,ultrare,ubpr,ubpr_paper,ifru,scif,finetune,neggrad,local_newton,svd_perturb,demote
      audit: lira
      tuned: true
    dataset: ml-1m
    forget_ratio: 0.0002
  # Whether the best approximate method can be told from retraining, given more models.
  more_models:
    method: local_newton
    audit: lira
    tuned: true,false
    dataset: ml-1m
    forget_ratio: 0.0002
    measures.models: 64
  small:
    <<: *every
    dataset: ml-100k
    forget_ratio: 0.001
    measures.models: 32
  users:
    <<: *every
    dataset: ml-100k
    forget: users
    forget_ratio: 0.012
  poison:
    <<: *every
    dataset: ml-100k
    forget: poison
    forget_ratio: 0.012

quick:
  interactions: &few {dataset: ml-100k, measures.models: 4}
  more_models: {dataset: ml-100k, measures.models: 8}
  small: *few
  users: *few
  poison: *few

figures:
  interactions: [tradeoff*_bpr_*, audit_roc_bpr*]
  small: [tradeoff*_bpr_*, audit_roc_bpr*]
tables:
  interactions: [verdicts*_bpr_*]
  more_models: [verdicts*]
  small: [verdicts*_bpr_*]
  users: [verdicts*_bpr_*, pnpr_ml*_bpr_*]
  poison: [verdicts*_bpr_*]
