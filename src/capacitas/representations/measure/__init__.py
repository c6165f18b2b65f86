"""The capacity of a machine on a user's own patterns, under random labels."""
