"""Reads and writes tables as files. Nothing here knows about the database."""
