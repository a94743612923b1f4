"""How a submission is set out: one way a file, behind the interface in `layout`."""
