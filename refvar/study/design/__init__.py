"""Chooses and blanks the texts of a study."""
