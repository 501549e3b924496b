"""A user's tables of mentions, counts or answers."""
