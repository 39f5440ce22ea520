"""Recommenders that other code trains: the user's functions or programs, and other libraries."""
