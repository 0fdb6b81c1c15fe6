"""Evaluation metrics for entities, labels and generated text, on a scale from 0 to 100."""
