"""File formats. A reader parses and hands rows to the store; SQL derives and counts."""
