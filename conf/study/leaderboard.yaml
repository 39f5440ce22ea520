# `python -m bench reproduce leaderboard`: every method, tuned alike, under the per-example audit.
# A request of whole users, real or fake, has 11 or 12 of them, so that intervals can cover them.
sweeps:
  interactions:
    <<: &ml_1m
      method: sisa,receraser,ultrare,ubpr,ubpr_paper,ifru,scif,gif,ceu,idea,finetune,neggrad,kookmin,fanchuan,seif,scrub,local_newton,replay,svd_perturb,demote
      audit: lira
      tuned: true
      dataset: ml-1m
    forget_ratio: 0.0002
  ml_1m_users: {<<: *ml_1m, forget: users, forget_ratio: 0.002, measures.models: 8}
  ml_1m_poison: {<<: *ml_1m, forget: poison, forget_ratio: 0.002, measures.models: 8}

  gowalla:
    <<: &gowalla
      <<: *ml_1m
      dataset: gowalla
      measures.models: 8
      # BPR's defaults. Its preset for Gowalla has 250 epochs, which is too slow for these audits.
      bpr.epochs: 20
      bpr.learning_rate: 0.05
      bpr.reg: 0.01
    forget_ratio: 0.0002
  gowalla_users: {<<: *gowalla, forget: users, forget_ratio: 0.0004}
  gowalla_poison: {<<: *gowalla, forget: poison, forget_ratio: 0.0004}

  # Whether the best approximate methods can be told from retraining, given more models.
  more_models:
    method: local_newton,replay
    audit: lira
    dataset: ml-1m,gowalla
    forget_ratio: 0.0002
    measures.models: 32

  small: {<<: *ml_1m, dataset: ml-100k, forget_ratio: 0.001}
  users: {<<: *ml_1m, dataset: ml-100k, forget: users, forget_ratio: 0.012}
  poison: {<<: *ml_1m, dataset: ml-100k, forget: poison, forget_ratio: 0.012}

  lightgcn:
    <<: &lightgcn
      method: sisa,receraser,ultrare,ubpr,ubpr_paper,ifru,scif,gif,ceu,idea,finetune,neggrad,kookmin,fanchuan,seif,scrub,local_newton,demote
      model: lightgcn
      audit: lira
      tuned: true
      dataset: ml-100k
      measures.models: 8
    forget_ratio: 0.001
  lightgcn_users: {<<: *lightgcn, forget: users, forget_ratio: 0.012}
  lightgcn_poison: {<<: *lightgcn, forget: poison, forget_ratio: 0.012}

  sasrec:
    <<: &sasrec
      # Without ubpr_paper, whose 100 Hessian products take as long as 20 retrains.
      method: sisa,ubpr,ifru,scif,gif,ceu,idea,finetune,neggrad,kookmin,fanchuan,seif,scrub
      model: sasrec
      audit: lira
      tuned: true
      dataset: lastfm
      measures.models: 4
      # A small network, chosen on validation data, which trains in a quarter of the preset's time.
      sasrec.dim: 32
      sasrec.blocks: 1
      sasrec.epochs: 30
      sasrec.negatives: 256
      sasrec.learning_rate: 0.01
      sasrec.dropout: 0.3
    forget_ratio: 0.001
  sasrec_users: {<<: *sasrec, forget: users, forget_ratio: 0.01}
  sasrec_poison: {<<: *sasrec, forget: poison, forget_ratio: 0.01}

  ease:
    <<: &ease
      method: decremental,sisa
      model: ease
      audit: lira
      tuned: true
      dataset: ml-1m
      # EASE draws nothing at random, so more models would all be the same.
      measures.models: 4
    forget_ratio: 0.0002
  ease_users: {<<: *ease, forget: users, forget_ratio: 0.002}
  ease_poison: {<<: *ease, forget: poison, forget_ratio: 0.002}

# The quick form has every method and kind of request with BPR, and pairs with the other models.
quick:
  small: &few {dataset: ml-100k, measures.models: 4}
  users: *few
  poison: *few
  lightgcn: *few
  sasrec: {dataset: ml-100k, method: "sisa,finetune,neggrad", sasrec.epochs: 3}
  ease: *few
quick_sweeps: [small, users, poison, lightgcn, sasrec, ease]

main:
  interactions: &bpr
    table: {model: bpr, metrics: &metrics [lira_auc, ndcg@10, serve_seconds, deletion_recall]}
    plot: {model: bpr, x: speedup, y: lira_auc, width: two-column}
  gowalla: *bpr
  small: *bpr
  lightgcn: &other
    table: {metrics: *metrics}
    plot: {x: speedup, y: lira_auc, width: two-column}
  sasrec: *other

figures:
  interactions: [main*, audit_roc_bpr*]
  gowalla: [main*]
  small: [main*]
  lightgcn: [main*]
  sasrec: [main*]
tables:
  interactions: &pairs [main*, verdicts*.md]
  ml_1m_users: &verdicts [verdicts*.md]
  ml_1m_poison: *verdicts
  gowalla: *pairs
  gowalla_users: *verdicts
  gowalla_poison: *verdicts
  more_models: *verdicts
  small: *pairs
  users: [verdicts*.md, pnpr_ml*_bpr_*]
  poison: *verdicts
  lightgcn: *pairs
  lightgcn_users: *verdicts
  lightgcn_poison: *verdicts
  sasrec: *pairs
  sasrec_users: *verdicts
  sasrec_poison: *verdicts
