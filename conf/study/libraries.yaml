# `python -m bench reproduce libraries`: how users are deleted from implicit's ALS in production.
plugins: [library_plugins.py]
sweeps:
  ml_100k: &small
    model: implicit_als
    method: drop_row,refit_items,more_passes
    audit: lira
    forget: users
    dataset: ml-100k
    forget_ratio: 0.032
  ml_1m: {<<: *small, dataset: ml-1m, forget_ratio: 0.005}

quick:
  ml_100k: {measures.models: 4}
quick_sweeps: [ml_100k]

figures:
  ml_1m: [choice*]
tables:
  ml_100k: &tables [reasons*.md]
  ml_1m: *tables
