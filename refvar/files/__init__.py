"""Reads and writes files. Nothing here knows about the database."""
