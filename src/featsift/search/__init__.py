"""Model search: planning, cross-validation, selection, the verdict and the final fit."""
