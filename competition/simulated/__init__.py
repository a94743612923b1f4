"""Seeded synthetic competitions with planted structure, for the demo, tests and benchmarks."""
