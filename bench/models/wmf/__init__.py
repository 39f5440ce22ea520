"""Weighted matrix factorisation."""
