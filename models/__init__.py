"""Candidate generators: one method a file, behind the interface in `generator`."""
