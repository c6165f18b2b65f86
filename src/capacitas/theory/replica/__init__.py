"""Gardner's volume by the replica method. docs/replica.md derives the equations."""
