"""Searching a model's settings with Optuna, on inner windows only."""
