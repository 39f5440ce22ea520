"""One reader for interactions, test files, forget lists and item categories."""
