"""Adversarial validation: how the test's requests differ from the training ones, and what to do."""
