"""PyTorch recommenders. Importing any module of this package imports PyTorch."""
