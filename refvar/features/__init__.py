"""Builds the views of sql/ for the standard features, or for a user's features and forms."""
