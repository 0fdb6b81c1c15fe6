"""Searching the declared ranges with KerasTuner."""
