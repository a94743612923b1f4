"""Predicting explicit ratings, and measuring the error on held-out ones."""
