"""The replica theory against the load, and against the size of cells."""
