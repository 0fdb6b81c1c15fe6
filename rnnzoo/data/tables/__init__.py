"""A table of cells: its header, and the choice of its columns."""
