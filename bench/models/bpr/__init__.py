"""BPR matrix factorisation on compiled kernels."""
