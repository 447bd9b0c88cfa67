"""The workflow of `rank`."""
