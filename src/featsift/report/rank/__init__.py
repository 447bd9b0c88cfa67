"""The report of `rank`."""
