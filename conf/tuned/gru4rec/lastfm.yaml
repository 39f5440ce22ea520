# Chosen on validation data, with seed 100.
gru4rec: {batches: 16}
