"""Many trials of training: how they are planned, run and stored, and `sweep`."""
