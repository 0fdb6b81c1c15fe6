"""A run's settings, and reading them from YAML."""
