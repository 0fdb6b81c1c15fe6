"""The HTTP server, and files of answers."""
