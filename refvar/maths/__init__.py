"""Divergences and statistics over arrays. Nothing here knows about DuckDB."""
