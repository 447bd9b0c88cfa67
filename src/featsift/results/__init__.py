"""The results of `run`, `rank` and `compare`, as typed records. Their JSON is documented."""
