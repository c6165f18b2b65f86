"""The two papers, recomputed. This is the one place in the source that holds their printed values."""
