# Chosen on validation data, with seed 100.
ease: {reg: 1500}
