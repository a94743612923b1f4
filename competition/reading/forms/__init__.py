"""Data that isn't one flat table for each purpose, brought into that shape."""
