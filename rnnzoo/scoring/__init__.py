"""Scores for entities, labels and generated text, from 0 to 100."""
