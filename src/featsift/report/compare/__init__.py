"""The report of `compare`."""
