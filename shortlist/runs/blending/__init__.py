"""Fuse finished prediction files, from runs or from teammates, into a new run."""
