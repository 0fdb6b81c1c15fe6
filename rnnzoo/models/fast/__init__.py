"""What makes `fit`, `evaluate` and `predict` of a stock model fast on TensorFlow."""
