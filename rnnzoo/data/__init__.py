"""From data files, named data sets and Python objects to validated examples.

`formats` opens a source as a table, `tables` finds its header and chooses its columns, `answers`
decodes spans and multi-hot labels, and each task's schema in `schemas` turns rows into examples.
`reading.read` runs those steps, and `unlabelled` reads texts for inference. The package also holds
out dev data and reads word vectors.

Imports go one way: tables <- answers <- formats <- schemas <- reading.
"""
