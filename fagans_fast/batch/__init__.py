"""From the files and folders that `fagans enhance` is given to the files that it writes."""
