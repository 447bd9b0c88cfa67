"""Model-free reducers that account for redundancy and interactions between features."""
