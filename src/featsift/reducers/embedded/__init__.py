"""Reducers that derive their ranking from a fitted model."""
