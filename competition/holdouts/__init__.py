"""Holdouts: each splits the training data in the way that a competition split off its test."""
