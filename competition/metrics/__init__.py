"""Evaluation metrics, one to a file, behind the interface in `metric`."""
