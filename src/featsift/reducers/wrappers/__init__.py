"""Reducers that search among subsets by cross-validating a learner."""
