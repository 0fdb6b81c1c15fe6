"""Text classification: one label for a text."""
