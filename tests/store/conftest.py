"""Stored runs are made with the fixtures of the commands that read them."""

from tests.runs.conftest import kaggle, shop

__all__ = ["kaggle", "shop"]
