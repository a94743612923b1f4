"""From many generators to one list: candidate pool, demand forecast, ranker, roll-up and blend."""
