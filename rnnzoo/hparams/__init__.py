"""Each family's hyperparameters. They need no Keras, so checking a config is instant."""
