"""Parallel and distributed execution, and checkpoints."""
