"""Tells the form of a wording."""
