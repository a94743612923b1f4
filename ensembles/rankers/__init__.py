"""One score from a pair's features: one ranker a file, behind the interface in `ranker`."""
