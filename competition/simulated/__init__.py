"""Seeded synthetic competitions with planted structure, for the demo and the docs."""
