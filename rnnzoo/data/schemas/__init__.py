"""What each task reads of a table, and how the cells become examples."""
