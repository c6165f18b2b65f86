"""The two founding papers: their own formulas, and `reproduce`. Only this package holds published values."""
