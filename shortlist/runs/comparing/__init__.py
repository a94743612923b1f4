"""Comparing validation predictions: the verdict, and the segments that it comes from."""
