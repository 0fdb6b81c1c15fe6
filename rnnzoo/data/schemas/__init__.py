"""Schemas: for each task, which columns it reads and how their cells become examples."""
