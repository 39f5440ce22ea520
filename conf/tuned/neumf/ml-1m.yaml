# Chosen on validation data, with seed 100.
neumf: {epochs: 6}
