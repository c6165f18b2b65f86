"""Replica symmetry breaking. `methods` says which solver each machine gets."""
