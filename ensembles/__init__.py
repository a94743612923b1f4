"""The two-stage model: candidate pool, demand forecast, training table, rankers and rank fusion."""
