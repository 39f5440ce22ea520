"""The regression check: a sweep's records against a committed baseline."""
