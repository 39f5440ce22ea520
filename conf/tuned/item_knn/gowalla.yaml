# Chosen on validation data, with seed 100.
item_knn: {k: 100, shrink: 60}
