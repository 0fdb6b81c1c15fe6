"""Sequence labelling: tags and entities for text."""
