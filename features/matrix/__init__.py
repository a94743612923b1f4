"""Sparse, dense and grouped array operations that features and models share."""
