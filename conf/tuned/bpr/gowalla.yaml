# Chosen on validation data, with seed 100.
bpr: {epochs: 250, learning_rate: 0.08, reg: 0.003}
