"""The fast path on TensorFlow with a CPU. Each module is tested equal to the portable code."""
