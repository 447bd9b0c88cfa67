"""The workflow of `compare`."""
