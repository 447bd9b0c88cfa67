"""Readers for document collections: directories, archives, mail and web pages."""
