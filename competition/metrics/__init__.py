"""What a list is worth: one metric a file, behind the interface in `metric`."""
