"""A trained model with its inputs and its task, and its saved form."""
