"""The command line: the only place that reads argv or prints."""
