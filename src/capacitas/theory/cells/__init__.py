"""Cells of weight space, one for each internal representation. docs/replica.md derives the equations."""
