"""Predicts what people would write."""
