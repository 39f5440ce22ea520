"""Exact deletion from item-to-item models."""
