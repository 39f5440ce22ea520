"""From a configuration to a stored record."""
