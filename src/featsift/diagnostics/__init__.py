"""Diagnostics of a target and of a fitted model's predictions."""
