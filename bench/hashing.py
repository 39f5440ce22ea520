"""Random draws for plugins: each is a hash of the seed and of what it is drawn for."""

from bench.core.hashing import digest, draw, integers, key, normal, other_seed, uniform

__all__ = ["digest", "draw", "integers", "key", "normal", "other_seed", "uniform"]
