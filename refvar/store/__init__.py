"""The DuckDB file: opening, migrating, installing views, loading sources and keeping results."""
