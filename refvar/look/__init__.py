"""Looks at a source: cross-tables and concordances."""
