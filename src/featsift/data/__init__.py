"""Raw rows, their labels and their schema."""
