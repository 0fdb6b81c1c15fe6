"""Reading users' files and named data sets as examples, and holding out dev data."""
