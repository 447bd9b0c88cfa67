"""Classification and regression learners, one module per algorithm."""
