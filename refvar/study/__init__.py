"""Runs a variation study with people or an LLM. It ends by writing ordinary sources."""
