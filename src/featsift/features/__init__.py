"""Conversion of raw rows to the feature matrices that reducers and learners use."""
