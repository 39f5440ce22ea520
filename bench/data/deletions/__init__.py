"""Lists of deletions: reading them as the log was read, and finding them in the data."""
