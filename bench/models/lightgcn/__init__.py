"""LightGCN's compiled path for the CPU. The model itself is in `bench.models.pytorch`."""
