# Chosen on validation data, with seed 100.
sasrec: {epochs: 20, batches: 16}
