"""Metrics, confidence intervals, resampling and significance tests on NumPy arrays."""
