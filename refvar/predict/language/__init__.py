"""Reads a language model's probabilities at the gaps of a text."""
