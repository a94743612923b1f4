"""Facts about users, items and their pairs, computed from a history."""
