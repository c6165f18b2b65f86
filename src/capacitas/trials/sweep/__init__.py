"""`sweep`: the transition on random patterns, at several sizes."""
