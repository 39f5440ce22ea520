"""Building blocks of compiled code. Importing any of them imports Numba."""
