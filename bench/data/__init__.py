"""Interactions, file readers, splits and forget requests."""
