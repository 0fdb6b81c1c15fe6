"""One run: its data, its plan, the loop and the finishing steps. `run.train` joins them."""
