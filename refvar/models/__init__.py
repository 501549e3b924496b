"""Learners that turn features into distributions over forms."""
