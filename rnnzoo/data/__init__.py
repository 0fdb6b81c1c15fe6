"""Readers for users' files, named data sets and batching."""
