"""Pretrained transformers from the Hugging Face Hub or a folder, as arrays. No model code runs."""
