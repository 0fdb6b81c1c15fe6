"""What makes `fit`, `evaluate` and `predict` of a built model fast on TensorFlow."""
