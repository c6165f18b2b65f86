"""Machines with one effective field: the perceptron at any margin, and wide trees with any continuous activation.

`shape` and `kernel` say what an activation makes of correlated fields, and `effective` what field a machine has.
`law` has that field's distance z, and `replica_symmetric` its replica-symmetric theory.
"""
