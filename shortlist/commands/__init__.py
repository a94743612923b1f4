"""One module for each command.

Each imports its heavy libraries inside the function, so that `--help` answers at once.
"""
