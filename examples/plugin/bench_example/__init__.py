"""A method, a model and a data set, each found by its entry point."""
