"""Readers for CSV and other delimited text, including irregular exports."""
