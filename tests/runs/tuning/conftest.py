"""Tuning is tried on the logs that the pipeline is."""

from tests.pipeline.conftest import shop, track

__all__ = ["shop", "track"]
