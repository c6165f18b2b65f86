"""The capacity of a user's own patterns: `measure`, and the `geometry` of their classes."""
