"""The run history: what each run keeps, and where."""
