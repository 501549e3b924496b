"""A source's counts as arrays: how well they are known, and how two sources differ."""
