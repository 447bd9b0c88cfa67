"""One reader for each named format of table."""
