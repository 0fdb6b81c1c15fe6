"""The decoder of the seq2seq models, with its attention and copying."""
