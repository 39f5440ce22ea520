"""Local Newton, our own method."""
