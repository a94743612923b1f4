"""Exploring a data set: nearest items, rating prediction and descriptive statistics."""
