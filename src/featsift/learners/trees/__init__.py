"""Tree-based and rule-based learners."""
