"""What the readers of corpora with text and coreference chains share."""
