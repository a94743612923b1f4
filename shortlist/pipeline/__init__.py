"""The run of a track. `track` is the place to start reading."""
