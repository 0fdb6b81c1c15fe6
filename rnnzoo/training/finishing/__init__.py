"""What is done to a trained network before it is saved."""
