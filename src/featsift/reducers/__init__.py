"""Feature selection and dimensionality reduction methods."""
