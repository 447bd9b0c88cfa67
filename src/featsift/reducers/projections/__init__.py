"""Reducers that project features onto components."""
