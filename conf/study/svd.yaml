# The study of Lu and Du (2017), which follows Wang and Zhang (2012): python -m bench reproduce svd
# `quick` replaces the settings of the same name.

# ρ1: the share of the rows, or of the columns, in the start matrix.
start_share: 0.4
start_shares: [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0]
# 1/ρ2: the number of batches in which the rest is appended.
batches: 10
batch_counts: [10, 9, 8, 7, 6, 5, 4, 3, 2, 1]
ranks: [2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 25, 30, 40, 50, 75, 99]
# The paper's Table 1: mean and standard deviation of the noise.
noise: [[0.0, 0.0], [0.0, 0.1], [0.0, 1.0], [1.0, 0.1], [1.0, 1.0]]
noise_batches: 9
# An MAE counts as flat if it spans less than this share of its lowest value.
flat: 0.005

datasets:
  ml-100k:
    label: MovieLens-100K
    scale: [1, 5]
    # We inferred the paper's fold from its MAE, so the summary shows the other folds too.
    split: fold
    splits: [2]
    other_splits: [1, 3, 4, 5]
    # Each time is the median of this many.
    repeats: 3
    published: {rank: 13, none: 0.7769, rows: 0.7951, columns: 0.7768}
    # `change` is for an update's MAE minus the MAE without updates.
    tolerance: {none: 0.0002, update: 0.0005, change: 0.0005}
  jester:
    label: Jester
    scale: [-10, 10]
    split: random
    test_share: 0.2
    splits: [0, 1, 2, 3, 4]
    repeats: 1
    published: {rank: 11, none: 3.2871, rows: 3.2870, columns: 3.3221}
    # The paper's random split is unknown. It moves every MAE, and the changes far less.
    tolerance: {none: 0.015, update: 0.015, change: 0.002}

quick:
  start_shares: [0.2, 0.4, 0.8, 1.0]
  batch_counts: [10, 3, 1]
  ranks: [2, 5, 10, 11, 12, 13, 14, 25, 50]
  datasets:
    ml-100k: {other_splits: [], repeats: 1}
    jester: {splits: [0]}
