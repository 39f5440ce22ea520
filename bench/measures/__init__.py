"""Ranking quality, forgetting and cost."""
