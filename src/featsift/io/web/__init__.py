"""A web crawler that builds a corpus from a list of labeled sites."""
