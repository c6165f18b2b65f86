"""Many training runs, and what they measure."""
