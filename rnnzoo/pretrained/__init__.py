"""Transformers from Hugging Face's hub or a folder, as plain arrays. No code of theirs is run."""
