"""Readers that split a data source into chunks, so that it need not fit in memory."""
