"""The saved recommender: deleting from it, the receipts, and verification."""
