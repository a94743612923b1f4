"""Run folders on disk: what each keeps, and in which format."""
