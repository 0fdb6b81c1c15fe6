"""Speed, memory and scores. Run a module from the root, as `python -m benchmarks.speed`."""
