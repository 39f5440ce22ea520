"""Replay: follows the training steps that a deletion changes."""
