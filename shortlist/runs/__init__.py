"""What can be done with runs: list, compare, blend, tune, explain, report and send them."""
