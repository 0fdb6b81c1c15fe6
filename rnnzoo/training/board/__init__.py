"""What rnnzoo writes for TensorBoard."""
