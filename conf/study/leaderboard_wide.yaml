# `python -m bench reproduce leaderboard_wide`: the leaderboard's slower cases, with four seeds, which
# can show a leak but are too few for a method to pass.
# Where auditing the sharded methods takes longest, they only forget pairs.
sweeps:
  gowalla:
    <<: &gowalla
      <<: &every
        method: sisa,receraser,ultrare,ubpr,ubpr_paper,ifru,scif,gif,ceu,idea,finetune,neggrad,kookmin,fanchuan,seif,scrub,local_newton,replay,svd_perturb,demote
        audit: lira
        tuned: true
        measures.models: 4
      dataset: gowalla
      # BPR's defaults. Its preset for Gowalla has 250 epochs, which is too slow for these audits.
      bpr.epochs: 20
      bpr.learning_rate: 0.05
      bpr.reg: 0.01
    forget_ratio: 0.0002
  gowalla_users: &gowalla_users
    <<: *gowalla
    method: ubpr,ubpr_paper,ifru,scif,gif,ceu,idea,finetune,neggrad,kookmin,fanchuan,seif,scrub,local_newton,replay,svd_perturb,demote
    forget: users
    forget_ratio: 0.0004
  gowalla_poison: {<<: *gowalla_users, forget: poison}

  ml_1m_users: {<<: *every, dataset: ml-1m, forget: users, forget_ratio: 0.002}
  ml_1m_poison: {<<: *every, dataset: ml-1m, forget: poison, forget_ratio: 0.002}

  lightgcn:
    <<: &lightgcn
      <<: *every
      method: sisa,receraser,ultrare,ubpr,ubpr_paper,ifru,scif,gif,ceu,idea,finetune,neggrad,kookmin,fanchuan,seif,scrub,local_newton,demote
      model: lightgcn
      dataset: ml-100k
    forget_ratio: 0.001
  lightgcn_users: {<<: *lightgcn, forget: users, forget_ratio: 0.012}
  lightgcn_poison: {<<: *lightgcn, forget: poison, forget_ratio: 0.012}

  sasrec:
    <<: &sasrec
      <<: *every
      # Without ubpr_paper, gif and idea, whose Hessian products take about as long as retraining, or longer.
      method: sisa,ubpr,ifru,scif,ceu,finetune,neggrad,kookmin,fanchuan,seif,scrub
      model: sasrec
      dataset: lastfm
      # A small network, chosen on validation data, which trains in a quarter of the preset's time.
      sasrec.dim: 32
      sasrec.blocks: 1
      sasrec.epochs: 30
      sasrec.negatives: 256
      sasrec.learning_rate: 0.01
      sasrec.dropout: 0.3
    forget_ratio: 0.001
  sasrec_users: &sasrec_users
    <<: *sasrec
    method: ubpr,ifru,scif,ceu,finetune,neggrad,kookmin,fanchuan,seif,scrub
    forget: users
    forget_ratio: 0.01
  sasrec_poison: {<<: *sasrec_users, forget: poison}

  ease:
    <<: &ease {<<: *every, method: "decremental,sisa", model: ease, dataset: ml-1m}
    forget_ratio: 0.0002
  ease_poison: {<<: *ease, method: decremental, forget: poison, forget_ratio: 0.002}

# The quick form has each model and each kind of request once.
quick:
  ml_1m_users: &small {dataset: ml-100k}
  lightgcn: {<<: *small, method: "ubpr,ifru,finetune,neggrad,local_newton"}
  sasrec: {<<: *small, method: "finetune,neggrad", sasrec.epochs: 3}
  ease_poison: *small
quick_sweeps: [ml_1m_users, lightgcn, sasrec, ease_poison]

main:
  gowalla: {model: bpr, metrics: &metrics [audit_auc, ndcg@10, serve_seconds, deletion_recall]}
  lightgcn: &main {metrics: *metrics}
  sasrec: *main

figures:
  gowalla: [choice*_bpr_*]
  lightgcn: [choice*]
  sasrec: [choice*]
tables:
  gowalla: &pairs [main*, reasons*.md]
  lightgcn: *pairs
  sasrec: *pairs
