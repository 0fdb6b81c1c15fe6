"""Tokenizers, vocabularies and tag schemes."""
