"""Tables, whatever their file format: finding the header, and choosing the columns."""
