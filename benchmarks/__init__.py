"""Speed, memory and scores. Run each module from the checkout's root: `python -m benchmarks.NAME`."""
