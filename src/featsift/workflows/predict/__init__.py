"""The workflows of `predict`, `transform` and `features`."""
