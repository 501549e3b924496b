"""Takes the views and tables to other engines."""
