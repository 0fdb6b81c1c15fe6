"""Tokenization, Unicode normalisation, sentence splitting, tag schemes and privacy masking."""
