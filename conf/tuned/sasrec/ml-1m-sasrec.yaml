# Chosen on validation data, with seed 100, in trials of six epochs.
sasrec: {epochs: 30, batches: 256, negatives: 512, dropout: 0.1, learning_rate: 0.008}
