# `python -m bench reproduce svd`: Lu and Du 2017, which follows Wang and Zhang 2012.
# The method `release`, the split `random_pairs` and the measures are in this file of bench/studies.
plugins: [svd/release_plugins.py]

sweeps:
  ml-100k:
    <<: &release
      method: release
      svd.feedback: explicit
      svd.unrated: zero
      measures.only: "[release_mae]"
    # We inferred the paper's fold from its MAE, so `folds` shows the others too.
    dataset: ml-100k
    ml-100k.fold: 2
    seed: 2
    release.rank: 13
    release.repeats: 3
    # Each series varies the paper's usual setting, which is ρ1 = 0.4 and ρ2 = 1/10.
    series: &series
      rank: {release.rank: "2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,25,30,40,50,75,99"}
      batch_share:
        release.update: &both rows,columns
        release.batches: range(1,11)
      start_share:
        release.update: *both
        release.start_share: 0.1,0.2,0.3,0.4,0.5,0.6,0.7,0.8,0.9
      noise:
        release.update: *both
        release.batches: 9
        release.noise_mean: 0,1
        release.noise_std: 0.1,1
      no_noise: {release.update: *both, release.batches: 9}
  jester:
    <<: *release
    dataset: jester
    split: random_pairs
    seed: 0,1,2,3,4
    release.rank: 11
    series: *series
  folds:
    <<: *release
    dataset: ml-100k
    ml-100k.fold: 1,2,3,4,5
    release.rank: 13

quick:
  ml-100k:
    release.repeats: 1
    series: &fewer
      <<: *series
      rank: {release.rank: "2,5,10,11,12,13,14,25,50"}
      batch_share: {release.update: *both, release.batches: "1,3,10"}
      start_share: {release.update: *both, release.start_share: "0.2,0.4,0.8"}
  jester: {seed: 0, series: *fewer}
  folds: {ml-100k.fold: 2}

published:
  start_share: 0.4
  batches: 10
  # The paper's Table 1: mean and standard deviation of the noise.
  noise: [[0.0, 0.0], [0.0, 0.1], [0.0, 1.0], [1.0, 0.1], [1.0, 1.0]]
  noise_batches: 9
  # An MAE counts as flat if it spans less than this share of its lowest value.
  flat: 0.005
  datasets:
    ml-100k:
      label: MovieLens-100K
      splits: fold
      rank: 13
      mae: {none: 0.7769, rows: 0.7951, columns: 0.7768}
      # `change` is for an update's MAE minus the MAE without updates.
      tolerance: {none: 0.0002, update: 0.0005, change: 0.0005}
    jester:
      label: Jester
      splits: a random 20% held out, with the seeds
      rank: 11
      mae: {none: 3.2871, rows: 3.2870, columns: 3.3221}
      # The paper's random split is unknown. It moves every MAE, and the changes far less.
      tolerance: {none: 0.015, update: 0.015, change: 0.002}
