"""Searching a model's settings with Optuna, on inner folds only."""
