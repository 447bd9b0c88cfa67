"""Reducers that compute a univariate score for each feature."""
