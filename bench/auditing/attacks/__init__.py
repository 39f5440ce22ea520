"""The built-in attacks, one to a file."""
