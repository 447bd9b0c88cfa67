"""Input and output: readers for tables and corpora, and writers for results."""
