"""Second-stage rankers, one to a file. `ranker.py` has their interface."""
