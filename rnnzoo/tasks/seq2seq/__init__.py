"""Translation, and other tasks that write a text for a text."""
