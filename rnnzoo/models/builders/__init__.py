"""From a family's hyperparameters to a compiled model."""
