"""Hydra's defaults, and presets."""
