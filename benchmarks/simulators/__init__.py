"""Synthetic competitions in the layouts of real ones, for the tests and the benchmarks."""
