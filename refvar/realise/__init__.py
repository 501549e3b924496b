"""Fills a template's gaps with references: rules say what is clear to a reader, and a model draws among the rest."""
