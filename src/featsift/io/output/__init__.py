"""Output formats and atomic file writing."""
