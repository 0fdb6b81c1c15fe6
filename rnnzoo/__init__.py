"""rnnzoo: recurrent models for Keras."""
