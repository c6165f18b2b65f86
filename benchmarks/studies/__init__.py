"""The statistical studies. Each is seeded, counts its budget in steps, and yields the rows of its table."""
