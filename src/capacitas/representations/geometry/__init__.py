"""The capacity, radius, dimension and correlations of class manifolds."""
