"""How work gets done: the cache, threads, Dask and progress."""
