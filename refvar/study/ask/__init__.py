"""Puts a study to an LLM."""
