"""Truncated SVD: the model `svd`, ways to unlearn from it, and releases of ratings in batches."""
