"""Recommenders, and what methods may ask of them."""
