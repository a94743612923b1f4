"""DataFrames in the user's own names and ids: a history going out, and their columns coming in."""
