# `python -m bench reproduce leaderboard`: every method, tuned alike, under the per-example audit.
sweeps:
  interactions:
    <<: &every
      method: sisa,receraser,ultrare,ubpr,ubpr_paper,ifru,scif,gif,ceu,idea,finetune,neggrad,kookmin,fanchuan,seif,scrub,local_newton,replay,svd_perturb,demote
      audit: lira
      tuned: true
    dataset: ml-1m
    forget_ratio: 0.0002
  # Whether the best approximate methods can be told from retraining, given more models.
  more_models:
    method: local_newton,replay
    audit: lira
    dataset: ml-1m,gowalla
    forget_ratio: 0.0002
    measures.models: 32
  small:
    <<: *every
    dataset: ml-100k
    forget_ratio: 0.001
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
  ease:
    method: decremental,sisa
    model: ease
    audit: lira
    tuned: true
    dataset: ml-1m
    forget: users
    forget_ratio: 0.001
    # EASE draws nothing at random, so more models would all be the same.
    measures.models: 4

quick:
  more_models: {dataset: ml-100k, measures.models: 8}
  small: &few {dataset: ml-100k, measures.models: 4}
  users: *few
  poison: *few
  ease: {dataset: ml-100k, forget_ratio: 0.002}
quick_sweeps: [more_models, small, users, poison, ease]

main:
  interactions: &main
    table: {model: bpr, metrics: [lira_auc, ndcg@10, serve_seconds, deletion_recall]}
    plot: {model: bpr, x: speedup, y: lira_auc, width: two-column}
  small: *main

figures:
  interactions: [main*, audit_roc_bpr*]
  small: [main*]
tables:
  interactions: [main*, verdicts*_bpr_*]
  more_models: [verdicts*]
  small: [main*, verdicts*_bpr_*]
  users: [verdicts*_bpr_*, pnpr_ml*_bpr_*]
  poison: [verdicts*_bpr_*]
