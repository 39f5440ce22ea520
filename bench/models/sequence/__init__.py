"""Models that predict the next item of a sequence, in PyTorch."""
