"""The `run` workflow: search, diagnostics and the result."""
