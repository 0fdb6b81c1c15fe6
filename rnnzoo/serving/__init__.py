"""Inference for other programs: the HTTP server, and files of predictions."""
