"""Feature extraction from text, WordNet, mail and molecule columns."""
