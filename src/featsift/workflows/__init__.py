"""The workflow of each command, from a data set to a result."""
