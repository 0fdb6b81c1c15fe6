"""`python -m rnnzoo`."""

from rnnzoo.cli.launcher import main

main()
