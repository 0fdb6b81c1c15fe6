"""Text in, answers out: tokenizers and vocabularies around a model."""
