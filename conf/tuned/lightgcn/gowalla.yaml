# Chosen on validation data, with seed 100, in trials of 60 and 180 epochs.
lightgcn: {layers: 4, epochs: 280, batches: 8, negatives: 4, learning_rate: 0.25, reg: 0.00015}
