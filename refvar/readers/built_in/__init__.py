"""The data of the two papers."""
