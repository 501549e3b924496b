"""Corpora with their text and coreference chains."""
