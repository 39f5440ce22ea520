"""Arrays, errors, hashing, options, storage and memory. Nothing here knows of recommenders."""
