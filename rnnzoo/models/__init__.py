"""The model families: each one's hyperparameters and builder, and the classes that train them."""
