"""Gives what people and systems wrote a form, and keeps the labels: by rules, by an LLM, or in a review."""
