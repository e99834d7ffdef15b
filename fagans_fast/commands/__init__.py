"""One module for each sub-command of `fagans`, with its `add_arguments` and its `run`."""
