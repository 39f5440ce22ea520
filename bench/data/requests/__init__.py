"""The kinds of forget request."""
