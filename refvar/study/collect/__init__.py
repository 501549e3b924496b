"""Writes participants' pages and reads their answers."""
